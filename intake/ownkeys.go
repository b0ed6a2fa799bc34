package intake

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/ssh/sshkey"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost"
)

const agentLimit = 5 * time.Second

// ownKeys returns what ssh would offer the hop without asking: the identity
// files that are not locked, and the ssh-agent. A passphrase that was given
// goes to the files that it unlocks. As in ssh, a file that cannot be used is
// passed over.
func (h *hop) ownKeys(ctx context.Context, passphrase mask.Secret, withAgent bool) (targethost.SignIn, error) {
	signIn := targethost.SignIn{Source: sourceUserSetup}
	var wanted, offered []ssh.PublicKey // the identities that only an agent can use, and the others
	var problem error
	for _, path := range h.setup.IdentityFiles {
		key, info, err := h.readKey(path)
		count := len(signIn.Keys)
		needsAgent, onlyByAgent := errors.AsType[sshkey.NeedsAgentError](err)
		switch {
		case onlyByAgent:
			problem = cmp.Or[error](problem,
				fault.SignInMissing.Errorf("%s: %w", path, needsAgent).Next("Load it with ssh-add"))
		case err != nil:
		case !info.Locked:
			signIn.Keys = append(signIn.Keys, key)
		case passphrase.Reveal() == "":
			problem = cmp.Or(problem, h.locked(path))
		default:
			key.Passphrase = passphrase
			if key, err = key.Unlock(); err != nil {
				problem = cmp.Or[error](problem, fault.From(err).About(path))
				break
			}
			signIn.Keys = append(signIn.Keys, key)
		}
		// An agent may hold a key of which only the public half is here.
		switch public := cmp.Or(info.Public, publicKey(path), publicKey(path+".pub")); {
		case public == nil:
		case len(signIn.Keys) == count:
			wanted = append(wanted, public)
		default:
			offered = append(offered, public)
		}
	}
	if withAgent {
		// A server hangs up after a few keys, so the likeliest go first.
		var first, others, last []ssh.PublicKey
		for _, key := range agentKeys(ctx, h.setup.AgentSocket) {
			switch {
			case isAmong(wanted, key):
				first = append(first, key)
			case isAmong(offered, key): // the agent may have a certificate for it
				last = append(last, key)
			case !h.setup.IdentitiesOnly:
				others = append(others, key)
			}
		}
		if signIn.AgentKeys = slices.Concat(first, others, last); len(signIn.AgentKeys) > 0 {
			signIn.AgentSocket = h.setup.AgentSocket
		}
	}
	if len(signIn.Keys) == 0 && signIn.AgentSocket == "" {
		return signIn, cmp.Or(problem, h.missing())
	}
	return signIn, nil
}

// agentKeys lists an ssh-agent's keys, a certificate by the key that it
// certifies. An agent that does not answer has none.
func agentKeys(ctx context.Context, socket string) []ssh.PublicKey {
	if socket == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, agentLimit)
	defer cancel()
	listed, _ := sshkey.AgentSigners(ctx, socket)
	var keys []ssh.PublicKey
	for _, entry := range listed {
		keys = append(keys, sshkey.Bare(entry.PublicKey()))
	}
	return keys
}

func isAmong(keys []ssh.PublicKey, key ssh.PublicKey) bool {
	return slices.ContainsFunc(keys, func(other ssh.PublicKey) bool { return sshkey.Same(other, key) })
}
