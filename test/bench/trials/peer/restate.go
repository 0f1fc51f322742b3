package main

import (
	"context"
	"errors"
	"net/http"
	"os"
	"time"

	restate "github.com/restatedev/sdk-go"
	"github.com/restatedev/sdk-go/ingress"
	"github.com/restatedev/sdk-go/server"
)

// onRestate makes an invocation of each run, and a journalled action of each step. With yield, a terminating
// pod lets each step end and then fails the attempt, which Restate retries on another pod.
func onRestate(terminating context.Context, steps int, yield bool) hosting {
	// The two hostings may share a server.
	service := map[bool]string{false: "counter", true: "yieldingCounter"}[yield]
	run := restate.NewServiceHandler(func(ctx restate.Context, id string) (restate.Void, error) {
		for n := range steps {
			if yield && terminating.Err() != nil {
				return restate.Void{}, errors.New("the pod is terminating")
			}
			if err := restate.RunVoid(ctx, func(ctx restate.RunContext) error { return step(ctx, id, n) }); err != nil {
				return restate.Void{}, err
			}
		}
		return restate.Void{}, nil
	})
	endpoint := &http.Server{
		Addr: ":9080", Protocols: &http.Protocols{}, ReadHeaderTimeout: time.Minute,
		Handler: must(server.NewRestate().Bind(restate.NewService(service).Handler("run", run)).Handler()),
	}
	endpoint.Protocols.SetUnencryptedHTTP2(true)
	go func() {
		if err := endpoint.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
			check(err)
		}
	}()
	front := ingress.NewClient("http://" + os.Getenv("SERVER") + ":8080")
	return hosting{
		start: func(ctx context.Context, id string) error {
			_, err := ingress.ServiceSend[string](front, service, "run").Send(ctx, id)
			return err
		},
		stop: func() {
			if yield {
				check(endpoint.Shutdown(context.WithoutCancel(terminating)))
			}
		},
	}
}
