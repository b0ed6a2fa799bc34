package main

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/runner"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

func TestRelease(t *testing.T) {
	fake := hosttest.NewFake(t)
	fake.On("echo *", hosttest.Reply{Stdout: "2.0 " + fake.Password()})
	var traced strings.Builder
	config := runner.Config{Links: map[string]tools.Link{"web": fake}, Dir: t.TempDir()}
	run, err := start(t.Context(), config, slog.New(slog.NewTextHandler(&traced, nil)))
	if err != nil {
		t.Fatal(err)
	}
	defer run.Close()

	result, err := run.Tools().Call(t.Context(), "app_release", []byte(`{"version":"2.0"}`))
	if string(result) != `{"live":"2.0 [masked:web.password]"}` || fake.History()[0].Env["VERSION"] != "2.0" {
		t.Errorf("app_release gave %s, %v", result, err)
	}
	if _, err := run.Tools().Call(t.Context(), "host_delete", []byte(`{"path":"live"}`)); err == nil {
		t.Error("host_delete can still be called")
	}
	if !strings.Contains(traced.String(), "tool=app_release host=web") {
		t.Errorf("the trace has %q", traced.String())
	}
}
