package gateway

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
)

const (
	defaultLimit = 100
	maxLimit     = 10_000
	// maxShown bounds a call's text in an answer. The receipt has all of it.
	maxShown = 2 << 10
)

// limit returns how many calls or events were asked for.
func (r *request) limit() (int, error) {
	limit, err := strconv.Atoi(cmp.Or(r.URL.Query().Get("limit"), strconv.Itoa(defaultLimit)))
	if err != nil || limit < 1 || limit > maxLimit {
		return 0, fault.BadArguments.Errorf("the limit is not a number from 1 to %d", maxLimit).
			Next("For more, read the run's receipt")
	}
	return limit, nil
}

// latestCalls returns the last of the calls that keep takes, oldest first. They
// come from the run's receipt, so that no call has to write them a second time.
func latestCalls(ctx context.Context, record runRecord, limit int, keep func(receipt.Call) bool) ([]api.Call, error) {
	calls := []api.Call{}
	trim := func() {
		slices.SortFunc(calls, func(a, b api.Call) int {
			return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Seq, b.Seq))
		})
		calls = slices.Delete(calls, 0, max(0, len(calls)-limit))
	}
	for _, host := range append([]string{""}, record.Hosts...) {
		for call, err := range receipt.Calls(record.Dir, host) {
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return nil, err
			}
			if !keep(call) {
				continue
			}
			if calls = append(calls, record.locate(call)); len(calls) > 2*limit {
				trim()
			}
		}
	}
	trim()
	return calls, nil
}

// locate adds where a call was bound, and shortens its text.
func (r runRecord) locate(call receipt.Call) api.Call {
	call.Content = receipt.Content{} // too large for a list; the receipt has it
	for _, text := range []*string{&call.Command, &call.Path, &call.Detail, &call.Intent} {
		if len(*text) > maxShown {
			*text = (*text)[:maxShown] + " [" + strconv.Itoa(len(*text)-maxShown) + " more bytes in the receipt]"
		}
	}
	located := api.Call{Call: call}
	for _, target := range r.Targets {
		if target.Host == call.Host && (located.HostKey == "" || !target.Since.After(call.Time)) {
			located.Connection, located.HostKey = target.Address, target.Fingerprint
		}
	}
	return located
}

// rememberLastCall takes the time of the run's last use from its receipt, if it can.
func (r *run) rememberLastCall(ctx context.Context) {
	if last, _ := latestCalls(ctx, r.record(), 1, func(receipt.Call) bool { return true }); len(last) > 0 {
		r.lastUsed.Store(last[0].Time.UnixNano())
	}
}
