// Package console shows a fleet over HTTP.
package console

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/dray-sync/dray/messages"
)

const (
	runsListed  = 100
	busPatience = 5 * time.Second
)

// Handler serves /healthz and /readyz to all, and /api to those who bear the token.
func Handler(bus *messages.Bus, token string) http.Handler {
	api := http.NewServeMux()
	api.Handle("GET /api/v1/runs", answer(func(ctx context.Context, _ *http.Request) (map[string][]messages.Listing, error) {
		runs := []messages.Listing{}
		err := bus.EachRun(ctx, func(run messages.Run) bool {
			runs = append(runs, run.Listing())
			return len(runs) < runsListed
		})
		return map[string][]messages.Listing{"runs": runs}, err
	}))
	api.Handle("GET /api/v1/runs/{id}", answer(func(ctx context.Context, r *http.Request) (messages.Listing, error) {
		run, err := bus.Run(ctx, r.PathValue("id"))
		return run.Listing(), err
	}))
	api.Handle("GET /api/v1/executors", answer(func(ctx context.Context, _ *http.Request) (map[string][]messages.ProbeReply, error) {
		executors, err := bus.Executors(ctx)
		return map[string][]messages.ProbeReply{"executors": append([]messages.ProbeReply{}, executors...)}, err
	}))

	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, `"ok"`) })
	mux.Handle("GET /readyz", answer(func(ctx context.Context, _ *http.Request) (string, error) { return "ok", bus.Ready(ctx) }))
	mux.HandleFunc("/api/", func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+token)) != 1 {
			w.Header().Set("WWW-Authenticate", "Bearer")
			refuse(w, http.StatusUnauthorized, "send the header Authorization: Bearer, with the console's DRAY_TOKEN")
			return
		}
		api.ServeHTTP(w, r)
	})
	return mux
}

func answer[T any](read func(context.Context, *http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), busPatience)
		defer cancel()
		switch value, err := read(ctx, r); {
		case errors.Is(err, messages.ErrNotFound):
			refuse(w, http.StatusNotFound, "there is no such run")
		case err != nil:
			refuse(w, http.StatusServiceUnavailable, "NATS does not answer: "+err.Error())
		default:
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(value) // The client has gone.
		}
	}
}

func refuse(w http.ResponseWriter, status int, detail string) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(struct { // The client has gone.
		Title  string `json:"title"`
		Status int    `json:"status"`
		Detail string `json:"detail"`
	}{http.StatusText(status), status, detail})
}
