package main

import (
	"context"
	"encoding/base64"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"

	"github.com/agentdrain/agentdrain/test/testbed"
)

// With fewer than a connection for each run, DBOS is slower at a distance. It has a few uses of its own.
const dbosConnections = 70

func startDBOS(ctx context.Context, r *rig) func(string) error {
	app, err := dbos.NewContext(ctx, dbos.Config{AppName: "bench", SystemDBPool: r.newPool(ctx, dbosConnections), Logger: testbed.Log()})
	r.Must(err)
	work := func(ctx dbos.Context, id string) (bool, error) {
		for {
			// DBOS stores JSON, so bytes would cost it a third more than text of the same length.
			state, err := dbos.RunAsStep(ctx, func(context.Context) (string, error) {
				state := r.meter.next(id)
				return base64.StdEncoding.EncodeToString(state[:len(state)/4*3]), nil
			})
			if err != nil || state == "" || isBrief(id) {
				return true, err
			}
		}
	}
	dbos.RegisterWorkflow(app, work)
	r.Must(dbos.Launch(app))
	r.Cleanup(func() { _ = dbos.Shutdown(app, time.Second) })
	return func(id string) error {
		handle, err := dbos.RunWorkflow(app, work, id)
		if err == nil {
			_, err = handle.GetResult()
		}
		return err
	}
}
