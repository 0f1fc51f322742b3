package sidecar

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/agentdrain/agentdrain/internal/sidecar/podconfig"
)

const appTimeout = 5 * time.Second

// errPortClosed says that the app does not listen on a port at any of the pod's addresses.
var errPortClosed = errors.New("nothing listens on that port")

// appClient calls an app's own HTTP routes, at whichever of the pod's addresses it listens.
type appClient struct {
	client    *http.Client
	addresses []string
	// reached says that the app has accepted a connection at least once.
	reached atomic.Bool
}

func newAppClient(podIPs []string) *appClient {
	app := &appClient{addresses: slices.Concat([]string{"127.0.0.1", "::1"}, podIPs)}
	// This transport ignores proxy settings, which are meant for the agent's own traffic.
	app.client = &http.Client{Transport: &http.Transport{DialContext: app.dial}, Timeout: appTimeout}
	return app
}

func (a *appClient) dial(ctx context.Context, network, target string) (net.Conn, error) {
	_, port, err := net.SplitHostPort(target)
	if err != nil {
		return nil, err
	}
	failure := fmt.Errorf("%w at any of %v", errPortClosed, a.addresses)
	for _, address := range a.addresses {
		connection, err := new(net.Dialer).DialContext(ctx, network, net.JoinHostPort(address, port))
		if err == nil {
			a.reached.Store(true)
			return connection, nil
		}
		if !nobodyListens(err) {
			failure = err
		}
	}
	return nil, failure
}

// nobodyListens reports whether a dial was refused, or failed because the pod has no IPv6.
func nobodyListens(err error) bool {
	errno, _ := errors.AsType[syscall.Errno](err)
	return slices.Contains([]syscall.Errno{syscall.ECONNREFUSED, syscall.EADDRNOTAVAIL, syscall.EAFNOSUPPORT, syscall.ENETUNREACH}, errno)
}

// exited reports whether a call's error shows that the app has exited. Kubernetes reports no
// container's exit while a pod stops, so a port that has closed stands for it. A port that was
// never open shows nothing, since it may be the wrong one.
func (a *appClient) exited(err error) bool { return errors.Is(err, errPortClosed) && a.reached.Load() }

func (a *appClient) call(ctx context.Context, method string, endpoint podconfig.Endpoint, read func(io.Reader) error) error {
	request, err := http.NewRequestWithContext(ctx, method, fmt.Sprintf("http://127.0.0.1:%d%s", endpoint.Port, endpoint.Path), http.NoBody)
	if err != nil {
		return err
	}
	request.Header.Set("Accept", "text/plain; version=0.0.4")
	response, err := a.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("%s %s answered %s", method, endpoint.Path, response.Status)
	}
	return read(response.Body)
}
