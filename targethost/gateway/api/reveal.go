package api

import "github.com/hostlink-sdk/hostlink/targethost/observe"

// Reveal returns a request or an answer in the form to write as JSON, with the
// values of its secrets. Without it, they are written as placeholders.
func Reveal(message any) any {
	switch m := message.(type) {
	case NewHost:
		return struct {
			NewHost
			SignIn map[string]string `json:"sign_in"`
		}{m, m.SignIn.reveal()}
	case HostChange:
		return struct {
			HostChange
			SignIn map[string]string `json:"sign_in"`
		}{m, m.SignIn.reveal()}
	case NewSecret:
		return struct {
			NewSecret
			Value string `json:"value"`
		}{m, m.Value.Reveal()}
	case StartedRun:
		return struct {
			StartedRun
			Token string `json:"token"`
		}{m, m.Token.Reveal()}
	case IssuedToken:
		return struct {
			Token
			Value string `json:"value"`
		}{m.Token, m.Value.Reveal()}
	case observe.Invitation:
		return map[string]string{"token": m.Token.Reveal()}
	case *NewHost:
		return Reveal(*m)
	case *HostChange:
		return Reveal(*m)
	case *NewSecret:
		return Reveal(*m)
	}
	return message
}

func (s SignIn) reveal() map[string]string {
	return map[string]string{
		"key": s.Key.Reveal(), "certificate": s.Certificate, "passphrase": s.Passphrase.Reveal(),
		"password": s.Password.Reveal(), "sudo_password": s.SudoPassword.Reveal(),
	}
}
