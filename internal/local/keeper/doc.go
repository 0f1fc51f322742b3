// Package keeper does for local mode what a container does for a pod: it keeps the terminal's
// signals from the agent, and ends all of the agent's subprocesses when the agent ends.
//
// A process that gets SIGKILL can clean up nothing, so a second process, the keeper, stands
// between agentdrain-local and the agent. It is the same program under another name.
//
//	agentdrain-local   in the terminal's foreground, where Ctrl-C and Ctrl-Z arrive
//	  keeper           in a new session; takes signals for the agent from a pipe
//	    agent          in a new process group, with the same stdin, stdout and stderr
//
// When the agent exits or the pipe closes, the keeper kills the agent's descendants. It holds a
// file lock until they are gone, and the next start waits for that lock. If the keeper is
// killed too, the next start finds them by a mark in their environment.
//
// Job control applies only to a process's controlling terminal. The new session has none, so
// the agent can read the terminal through its stdin without being in the foreground.
package keeper
