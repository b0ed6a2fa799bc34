package tools

import (
	"slices"
	"strings"

	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost/tools/internal/toolargs"
)

// placeholderStart begins every placeholder, and maxFoundPlaceholder bounds a found secret's.
const (
	placeholderStart    = "[masked:"
	maxFoundPlaceholder = 64
)

// screen checks text that is bound for the call's host, and notes the secrets whose
// values are to go into it.
func (c *Call) screen(text string, use toolargs.Use) error {
	if err := c.screenPlaceholders(text, use); err != nil || c.set.config.StandIns == nil {
		return err
	}
	return c.screenStandIns(text, use.Payload)
}

// screenPlaceholders keeps a placeholder from taking a secret's place on a server.
func (c *Call) screenPlaceholders(text string, use toolargs.Use) error {
	if !strings.Contains(text, placeholderStart) || use.Masked && !use.Payload {
		return nil
	}
	for _, placeholder := range c.given.Placeholders() {
		if !use.Masked && strings.Contains(text, placeholder) {
			return ErrMaskedContent.
				Errorf("%s would be sent as it stands and not as the secret, so nothing was sent", placeholder).
				Next("Change a file around it with host_edit; for sudo, set sudo or type the sudo-password key")
		}
	}
	for _, placeholder := range mask.FoundPlaceholders(text) {
		if err := c.screenFound(placeholder, use); err != nil {
			return err
		}
	}
	return nil
}

// screenFound lets a found secret work as a stand-in that is bound to the hosts
// that have shown it.
func (c *Call) screenFound(placeholder string, use toolargs.Use) error {
	found, known := c.set.finder.Lookup(placeholder)
	place, shownHere := found.Places[c.host.ID]
	switch {
	case !known || !c.set.config.MaskFound || c.set.secrets.Load().heldBy(found.Secret.Reveal()):
		if use.Masked && c.set.config.MaskFound { // the tool keeps it where it stands, or refuses
			return nil
		}
		return ErrMaskedContent.
			Errorf("%s stands for no value that this run can send, so nothing was sent", placeholder).
			Next("If it is from an earlier run, read the file again; otherwise change the file around it with host_edit")
	case found.Garbled && !use.Masked:
		return ErrMaskedContent.
			Errorf("%s stands for a key with other text between its lines, so nothing was sent", placeholder).
			Next("Read the key's own file with host_read, and use the placeholder that it shows")
	case found.Garbled: // the tool keeps it where it stands, or refuses
		return nil
	case !shownHere:
		c.entry.Network, c.entry.StandIns = string(Leak), []string{found.Secret.Name}
		return ErrSecretLeak.Errorf("%s was not found on the host %s, so nothing was sent", placeholder, c.host.ID).
			Next("Use it only on the host where it was found")
	case !use.Payload:
		return ErrMaskedContent.
			Errorf("%s works only in env, stdin and a file's content, so nothing was sent", placeholder).
			Next("Put it in env, and name that variable in the command")
	}
	if _, noted := c.values[placeholder]; !noted {
		c.foundIn = append(c.foundIn, placeholder+" in "+place)
	}
	return c.willInject(placeholder, found.Secret, 1)
}

// willInject notes that text stands for secret, this many times.
func (c *Call) willInject(text string, secret mask.Secret, times int) error {
	if c.injected += int64(times) * int64(len(secret.Reveal())); c.injected > MaxArguments {
		return ErrTooLarge.Errorf("the values of the placeholders would take more than %d MiB", MaxArguments>>20).
			Next("Use fewer in one call")
	}
	if c.values == nil {
		c.values = map[string]mask.Secret{}
	}
	if _, noted := c.values[text]; !noted {
		c.values[text], c.entry.StandIns = secret, append(slices.Clip(c.entry.StandIns), secret.Name)
	}
	return nil
}

// noteFilledIn tells the agent that a file got values in place of what it wrote.
func (c *Call) noteFilledIn() {
	if len(c.values) > 0 {
		c.Note("%s filled in.", countOf(len(c.values), "placeholder", "placeholders"))
	}
}

// inject returns a payload, which has passed screen, with the values in it.
func (c *Call) inject(text string) string {
	var pairs []string
	for _, written := range mask.FoundPlaceholders(text) {
		if secret, ok := c.values[written]; ok {
			pairs = append(pairs, written, secret.Reveal())
		}
	}
	for _, standIn := range c.set.config.StandIns {
		if _, ok := c.values[standIn.Text()]; ok && strings.Contains(text, standIn.Text()) {
			pairs = append(pairs, standIn.Text(), standIn.Secret.Reveal())
		}
	}
	if pairs == nil {
		return text
	}
	if c.entry.Network != string(Unlisted) { // whoever is learning a list must still see this host
		c.entry.Network = string(Injected)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
