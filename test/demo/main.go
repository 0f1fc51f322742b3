// Demo puts an AgentWorkload and a plain Deployment through a rollout and a crash, side by side.
// Every figure comes from what the agents told the witness.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
	"text/tabwriter"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/agentdrain/agentdrain/test/testcluster"
)

// hosting is one way to run the agent.
type hosting struct {
	*testcluster.Sandbox
	name     string
	workload client.Object
	replicas int
}

func main() {
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := demo(ctx)
	stop()
	if err != nil {
		log.Fatal("demo: ", err)
	}
}

func demo(ctx context.Context) error {
	cluster, err := testcluster.Connect()
	if err != nil {
		return err
	}
	fmt.Println("Installing the operator, and a witness that agents tell of each step")
	if err := cluster.Install(ctx); err != nil {
		return err
	}
	fmt.Println("Applying", testcluster.Sample+", and the same agent with no SDK as a plain Deployment")
	var hostings []*hosting
	for _, deploy := range []func(*testcluster.Sandbox) (*hosting, error){withAgentdrain, withDeployment} {
		sandbox, err := cluster.NewSandbox(ctx, "demo")
		if err != nil {
			return err
		}
		defer sandbox.Close(context.WithoutCancel(ctx))
		h, err := deploy(sandbox)
		if err != nil {
			return err
		}
		if err := h.Create(ctx, h.workload); err != nil {
			return err
		}
		hostings = append(hostings, h)
	}

	var trials []*trial
	for _, event := range []event{rollout(), kill(cluster)} {
		done, err := round(ctx, event, hostings)
		if err != nil {
			return err
		}
		trials = append(trials, done...)
	}
	return conclude(trials, hostings[0])
}

func withAgentdrain(sandbox *testcluster.Sandbox) (*hosting, error) {
	workload, err := sandbox.Workload()
	if err != nil {
		return nil, err
	}
	return &hosting{sandbox, "AgentWorkload", workload, int(*workload.Spec.Replicas)}, nil
}

func withDeployment(sandbox *testcluster.Sandbox) (*hosting, error) {
	workload, err := sandbox.Workload(testcluster.Image(testcluster.PlainAgentImage))
	if err != nil {
		return nil, err
	}
	return &hosting{sandbox, "plain Deployment", testcluster.AsDeployment(workload), int(*workload.Spec.Replicas)}, nil
}

// conclude prints the table, and fails if the product lost a run.
func conclude(trials []*trial, product *hosting) error {
	var lost error
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "\nEVENT\tHOSTING\tRUNS COMPLETED\tRUNS LOST\tSTEPS REPEATED\tWORST STALL")
	for _, t := range trials {
		stall := fmt.Sprintf("%.2f s", t.report.WorstStall.Seconds())
		if t.report.Unfinished > 0 {
			stall = "never resumed"
			if t.hosting == product {
				lost = errors.New("agentdrain lost runs")
			}
		}
		fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%d\t%s\n", t.event.name, t.name, t.report.Completed, t.report.Unfinished, t.report.Repeated, stall)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	fmt.Printf("\nA stall is the longest wait for a run's next step, less the step's own second. A run silent for %v is lost.\n", silence)
	return lost
}
