package main

import (
	"net/http"
	"net/http/httputil"
	"net/url"
	"runtime"
	"strconv"

	"github.com/grantway/grantway/runtime/backend"
	"github.com/grantway/grantway/runtime/egress"
	"github.com/grantway/grantway/runtime/frontend"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/rawjson"
	"github.com/grantway/grantway/runtime/upstream"
)

func serveBlindProxy(address, path, target string) error {
	origin := &url.URL{Scheme: "http", Host: target}
	if path == viaFloor {
		var guard egress.Guard
		guard.Set(egress.NewPolicy(false))
		return http.ListenAndServe(address, relay(upstream.NewClient(origin, &policy.Source{}, &guard)))
	}
	proxy := httputil.NewSingleHostReverseProxy(origin)
	proxy.Transport = &http.Transport{MaxIdleConnsPerHost: 64}
	return http.ListenAndServe(address, proxy)
}

func relay(client *upstream.Client) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, reply, exchange := rawjson.NewBuffer(), rawjson.NewBuffer(), client.NewExchange(r.Method, r.URL.Path)
		defer body.Release()
		defer reply.Release()
		defer exchange.Close()
		err := body.Fill(r.Body, frontend.MaxRequestBytes)
		if err == nil {
			err = exchange.Send(r.Context(), body.Bytes)
		}
		if err == nil {
			err = reply.Fill(exchange, backend.MaxResultBytes)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Length", strconv.Itoa(len(reply.Bytes)))
		_, _ = w.Write(reply.Bytes)
		runtime.Gosched() // as the gateway does
	}
}
