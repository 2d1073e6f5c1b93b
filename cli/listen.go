package cli

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/dray-sync/dray/console"
)

const usualHTTPListen = "127.0.0.1:8080"

// listenHTTP serves a process's metrics and probes, and its console if it has one.
// Workers often share a machine and its settings, so they listen only if asked, and go on if they cannot.
func (a *app) listenHTTP(r roles) (stop func(), err error) {
	asked := a.settings.HTTPListen
	if asked == "" && !r.console {
		return func() {}, nil
	}
	listener, err := net.Listen("tcp", cmp.Or(asked, usualHTTPListen))
	if err != nil && asked == "" {
		listener, err = net.Listen("tcp", "127.0.0.1:0")
	}
	if err != nil && r.console {
		return nil, fmt.Errorf("set DRAY_HTTP_LISTEN to a free host:port: %w", err)
	} else if err != nil {
		r.log.Warn("this process serves no metrics: give it a DRAY_HTTP_LISTEN of its own", "error", err)
		return func() {}, nil
	}
	r.metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	if r.console || r.planner {
		r.metrics.MustRegister(console.FleetMetrics(r.bus))
	}
	r.log.Info("HTTP is listening", "url", "http://"+listener.Addr().String())
	handler := http.NotFoundHandler()
	if address, isTCP := listener.Addr().(*net.TCPAddr); isTCP && r.console {
		if handler, err = a.consoleHandler(r, address); err != nil {
			_ = listener.Close()
			return nil, err
		}
	}
	server := &http.Server{
		Handler: console.Monitor(r.bus, r.metrics, handler), MaxHeaderBytes: 64 << 10,
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, WriteTimeout: time.Minute, IdleTimeout: time.Minute,
	}
	go func() { _ = server.Serve(listener) }() // It ends only by Close.
	return func() { _ = server.Close() }, nil
}
