package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/internal/ssh/sshconfig"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/linkevent"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

// A host carries what happens on one link into the receipt.
type host struct {
	answer intake.Answer
	link   atomic.Pointer[targethost.Link] // nil until Connect returns
	// supplied, unless nil, takes the place of link.
	supplied tools.Link

	refusal   refusalNote
	heldUntil time.Time // no call goes to it before then

	keys     *unknownKeys           // nil unless a person is asked about them
	repinned atomic.Pointer[string] // the fingerprint of the latest Repin
}

// unreached returns the host's entry in a new receipt.
func (h *host) unreached() receipt.Host {
	entry := receipt.Host{ID: h.answer.ID, Workdir: h.answer.Link.Workdir, Notes: h.answer.Notes}
	if h.supplied == nil {
		entry.Hop, entry.Jumps = h.hops(*planned(&h.answer.Link))
	}
	return entry
}

func planned(config *targethost.Config) *targethost.Info {
	if config == nil {
		return nil
	}
	return &targethost.Info{Address: config.Address.WithDefaults(), Jump: planned(config.Jump)}
}

func (h *host) connect(ctx context.Context, recorder *receipt.Recorder) error {
	if h.supplied != nil {
		return nil
	}
	answer := h.answer
	answer.Link.Observe = func(event linkevent.Event) {
		// Nobody waits here to hear of a failure. The recorder keeps the facts
		// and the counts, and writes them again at Close.
		_ = recorder.Event(h.answer.ID, event.Kind, event.Detail)
		if link := h.link.Load(); link != nil && event.Kind == linkevent.Connected {
			_ = h.reached(recorder, link)
		}
		if observe := h.answer.Link.Observe; observe != nil {
			observe(event)
		}
	}
	link, err := answer.Connect(ctx)
	if err != nil {
		return err
	}
	h.link.Store(link)
	if link.Info().Method == "" { // it is lazy
		return nil
	}
	return h.reached(recorder, link)
}

func (h *host) forTools() tools.Host {
	if h.supplied != nil {
		return tools.Host{ID: h.answer.ID, Link: h.supplied}
	}
	host := tools.Host{ID: h.answer.ID, Link: h.link.Load(), Pin: h.pin}
	if h.keys != nil {
		host.Vouch = h.vouch
	}
	return host
}

func (h *host) reached(recorder *receipt.Recorder, link *targethost.Link) error {
	info := link.Info()
	server, jumps := h.hops(info)
	err := recorder.Reached(h.answer.ID, server, jumps)
	for _, note := range caveats(&info) {
		err = cmp.Or(err, recorder.Note(h.answer.ID, note))
	}
	return err
}

// caveats says where a link rests on the person's word.
func caveats(info *targethost.Info) (notes []string) {
	for ; info != nil; info = info.Jump {
		if info.Tunnel != "" {
			notes = append(notes, fmt.Sprintf("The address of %s was not judged by the network policy: "+
				"the person allowed tunnels, and it was reached through %s.", info.Address, info.Tunnel))
		}
		if info.WeakAlgorithms != nil {
			notes = append(notes, fmt.Sprintf(
				"The connection to %s used weak algorithms, which the person turned on: %s.",
				info.Address, strings.Join(info.WeakAlgorithms, ", ")))
		}
	}
	return notes
}

func (h *host) hops(info targethost.Info) (server receipt.Hop, jumps []receipt.Hop) {
	for jump := info.Jump; jump != nil; jump = jump.Jump {
		jumps = append(jumps, hop(*jump))
	}
	slices.Reverse(jumps)
	server = hop(info)
	if typed, err := targethost.ParseAddress(h.answer.Typed); err == nil { // what is no address may hold a password
		server.Server = sshconfig.AsTyped(typed.Host, h.answer.Typed)
	}
	return server, jumps
}

func hop(info targethost.Info) receipt.Hop {
	key := info.HostKey
	hop := receipt.Hop{
		Account: info.Address.User, Server: info.Address.Host, Port: info.Address.Port,
		HostKey: receipt.HostKey{Type: key.Type, Fingerprint: key.Fingerprint, AcceptedIn: string(key.Source)},
		SignIn:  receipt.SignIn{Method: info.Method, Source: info.Source},
	}
	if info.IP.IsValid() {
		hop.Address = info.IP.String()
	}
	return hop
}
