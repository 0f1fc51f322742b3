package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// processOf finds a container's one process among this machine's, by the container's ID in its cgroups.
func processOf(pod corev1.Pod, container string) (pid int, err error) {
	statuses := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
	i := slices.IndexFunc(statuses, func(s corev1.ContainerStatus) bool { return s.Name == container && s.ContainerID != "" })
	if i >= 0 {
		id := []byte(strings.TrimPrefix(statuses[i].ContainerID, "containerd://"))
		files, _ := filepath.Glob("/proc/[0-9]*/cgroup")
		for _, file := range files {
			if groups, _ := os.ReadFile(filepath.Clean(file)); bytes.Contains(groups, id) {
				_, err := fmt.Sscanf(file, "/proc/%d/cgroup", &pid)
				return pid, err
			}
		}
	}
	return 0, fmt.Errorf("container %s of pod %s has no process", container, pod.Name)
}

// cpuTime adds up a process's threads, to the nanosecond.
func cpuTime(pid int) (total time.Duration, err error) {
	files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	for _, file := range files {
		nanoseconds, err := numberAfter(file, "")
		if err != nil {
			return 0, err
		}
		total += time.Duration(nanoseconds)
	}
	return total, nil
}

func numberAfter(file, label string) (n int64, err error) {
	text, err := os.ReadFile(filepath.Clean(file))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(text), label)
	_, err = fmt.Sscan(rest, &n)
	return n, err
}
