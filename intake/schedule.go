package intake

import (
	"context"
	"errors"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hostlink-sdk/hostlink"
	"github.com/hostlink-sdk/hostlink/intake/internal/envelope"
	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/manifest"
	"github.com/hostlink-sdk/hostlink/targethost"
)

// A Schedule is a set of answers for runs that nobody attends; [Flags.Schedule]
// uses it. It holds no secret, and no timing: that is left to cron or systemd.
type Schedule struct {
	Name     string          `json:"name"`
	Created  time.Time       `json:"created"`
	Hosts    []ScheduledHost `json:"hosts"`
	Networks []netip.Prefix  `json:"networks,omitempty"` // the narrowing that it was made under, if any
	// AllowTunnel is [Desk.AllowTunnel] as it was made.
	AllowTunnel bool `json:"allow_tunnel,omitempty"`
	Options
}

// A ScheduledHost is one answer of a [Schedule].
type ScheduledHost struct {
	ID          string               `json:"id"`
	Typed       string               `json:"typed"`
	Address     string               `json:"address"`     // where Typed led: user@host:port
	SignIn      string               `json:"sign_in"`     // the name of the keychain's entry
	Fingerprint string               `json:"fingerprint"` // the only host key to accept
	Workdir     string               `json:"workdir,omitempty"`
	Shell       targethost.ShellKind `json:"shell,omitempty"`
	JumpKeys    map[string]string    `json:"jump_keys,omitempty"` // the same for each jump host, named as SignIn is
}

// CreateSchedule collects answers as [Desk.Collect] does, signs in with each,
// saves the sign-ins in the keychain, and keeps the rest under name. It never
// replaces a schedule.
func (d Desk) CreateSchedule(ctx context.Context, name string, m *manifest.Manifest, flags Flags) (Schedule, error) {
	d, err := d.open(defaultID)
	if err != nil {
		return Schedule{}, err
	}
	path, err := d.scheduleFile(name)
	if err != nil {
		return Schedule{}, err
	}
	if exists(path) {
		return Schedule{}, fault.BadArguments.Errorf("there is already a schedule %s", name).
			Next("Pick another name, or remove it").Suggest(hostlink.RemoveSchedule, name)
	}
	hops, err := d.keep(ctx, m, flags, mustKeep, name)
	if err != nil {
		return Schedule{}, err
	}
	if len(hops) == 0 {
		return Schedule{}, fault.BadArguments.Errorf("the schedule would have no target host").
			Next("Name one").Suggest(hostlink.SetServer, "")
	}
	schedule := Schedule{
		Name: name, Created: time.Now().UTC().Truncate(time.Second), Networks: hops[0].link.Policy.Networks,
	}
	schedule.Options, schedule.AllowTunnel = flags.Options, d.AllowTunnel
	version := envelope.V1
	for _, last := range hops {
		schedule.Hosts = append(schedule.Hosts, last.scheduled())
		if last.link.Shell != "" || last.ownEntry != "" || envelope.IsSet(flags.Options) {
			version = envelope.V2
		}
	}
	if schedule.AllowTunnel {
		version = envelope.V3
	}
	return schedule, envelope.Save(path, version, schedule)
}

// scheduled must follow a sign-in that worked.
func (h *hop) scheduled() ScheduledHost {
	info := h.trial.link.Info()
	host := ScheduledHost{
		ID: h.host.id, Typed: h.typed, Address: h.link.Address.String(), SignIn: h.entryName(),
		Fingerprint: info.HostKey.Fingerprint, Workdir: h.link.Workdir, Shell: h.link.Shell,
		JumpKeys: map[string]string{},
	}
	for jump, met := h.before, info.Jump; jump != nil && met != nil; jump, met = jump.before, met.Jump {
		host.JumpKeys[jump.entryName()] = met.HostKey.Fingerprint
	}
	return host
}

// Schedules lists the schedules by name.
func (d Desk) Schedules() ([]Schedule, error) {
	home, err := d.HomeDir()
	if err != nil {
		return nil, err
	}
	return envelope.LoadAll[Schedule](filepath.Join(home, "schedules"))
}

// RemoveSchedule removes a schedule. Its sign-ins stay in the keychain, where
// other runs may use them.
func (d Desk) RemoveSchedule(name string) error {
	path, err := d.scheduleFile(name)
	if err != nil {
		return err
	}
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return envelope.Failed(err)
	}
	return noSchedule(name)
}

// scheduleFile folds the name's case, as some file systems would.
func (d Desk) scheduleFile(name string) (string, error) {
	if !regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,63}$`).MatchString(name) {
		return "", fault.BadArguments.Errorf("that cannot be a schedule's name").
			Next("Use up to 64 letters, digits, dots, dashes and underscores, and start with a letter or a digit")
	}
	home, err := d.HomeDir()
	return filepath.Join(home, "schedules", strings.ToLower(name)+".json"), err
}

func noSchedule(name string) error {
	return fault.NotFound.Errorf("there is no schedule %s", name).
		Next("Check the name against those that exist").Suggest(hostlink.ListSchedules, "")
}

// scheduled returns a schedule's answers, and never asks.
func (d Desk) scheduled(ctx context.Context, m *manifest.Manifest, flags Flags) (Answers, error) {
	d.Prompter, d.SignInPrompter = nil, nil
	name := flags.Schedule
	path, err := d.scheduleFile(name)
	if err != nil {
		return nil, err
	}
	schedule, err := envelope.Load[Schedule](path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, noSchedule(name)
	}
	if err != nil {
		return nil, err
	}
	if err := schedule.fits(m); err != nil {
		return nil, err
	}
	if d.Policy, err = d.Policy.Narrow(schedule.Networks); err != nil {
		return nil, err
	}
	d.AllowTunnel = d.AllowTunnel || schedule.AllowTunnel
	var answers Answers
	for _, host := range schedule.Hosts {
		last, err := d.resume(ctx, host)
		if err != nil {
			return nil, fault.From(err).About("schedule " + name)
		}
		answers = append(answers, last.answer())
	}
	flags.Options = schedule.and(flags.Options)
	return answers.under(flags), nil
}

// fits keeps an agent from getting a host that its manifest does not declare.
func (s Schedule) fits(m *manifest.Manifest) error {
	if m == nil {
		return nil
	}
	const next = "Create a schedule with this manifest"
	for _, host := range s.Hosts {
		if _, declared := m.Host(host.ID); !declared {
			return fault.BadArguments.Errorf("schedule %s has the host %s, which the manifest does not declare", s.Name,
				host.ID).Next(next)
		}
	}
	for _, wanted := range m.Hosts {
		if wanted.Required && !slices.ContainsFunc(s.Hosts,
			func(host ScheduledHost) bool { return host.ID == wanted.ID }) {
			return fault.BadArguments.Errorf("schedule %s has no answer for the host %s", s.Name, wanted.ID).Next(next)
		}
	}
	return nil
}

// resume follows the name again, since the user's ssh config also says where
// the keys are, and insists that it leads where it did.
func (d Desk) resume(ctx context.Context, host ScheduledHost) (*hop, error) {
	settings := Settings{Host: host.Typed, Fingerprint: host.Fingerprint, Workdir: host.Workdir, Shell: host.Shell}
	last, err := d.route(ctx, request{id: host.ID, settings: settings})
	if err == nil {
		err = last.checkRoute(ctx)
	}
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(host.SignIn, last.account()+scheduleMark) {
		last.ownEntry = host.SignIn
	}
	for _, jump := range last.before.path() {
		jump.link.HostKeys.Pin = host.JumpKeys[jump.entryName()]
	}
	unpinned := slices.ContainsFunc(last.path(), func(h *hop) bool { return h.link.HostKeys.Pin == "" })
	if unpinned || last.entryName() != host.SignIn {
		return nil, fault.BadAddress.Errorf("%s no longer leads to %s by the same way", host.Typed, host.Address).
			Next("Put your ssh config back as it was, or remove the schedule and create it again").
			Suggest(hostlink.RemoveSchedule, "")
	}
	defer last.leaveRoute(false)
	if err := last.signInJumps(ctx, request{}); err != nil {
		return nil, err
	}
	last.link.SignIn, err = last.saved(ctx)
	last.trial.close()
	return last, err
}
