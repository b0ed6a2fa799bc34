package console

import (
	"crypto/rand"
	"crypto/subtle"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hostlink-sdk/hostlink/mask"
)

const (
	linkLife    = 15 * time.Minute
	sessionLife = 24 * time.Hour
	cookieName  = "hostlink"
)

// A session is one browser's stay. It has two secrets: its path, and its cookie. A
// browser sends a cookie to every port of a host, so the cookie is tied to that path,
// which no other server knows.
type session struct {
	access Access
	cookie string
	notice atomic.Pointer[string] // for the next page
}

// Link returns the path of a link that lets one browser in, within 15 minutes. Put the
// scheme and the host before it.
func (c *Console) Link(access Access) string {
	return c.config.Path + "/enter/" + c.links.add(access, linkLife)
}

// CardLink returns the path of a link to the card of a waiting call, for a console that
// is mounted at path. It grants no entry: a browser that has entered goes on to the card.
func CardLink(path, id string) string {
	return path + "/?card=" + url.QueryEscape(id)
}

// outside serves a route that needs no session.
func (c *Console) outside(serve route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		(&visit{console: c, w: w, r: r}).serve(serve)
	}
}

// handle puts an area's routes beneath each session's path.
func (c *Console) handle(area area) {
	for pattern, serve := range area.routes {
		c.mux.HandleFunc(strings.Replace(pattern, " ", " /in/{session}", 1), c.outside(func(v *visit) error {
			if v.session = v.findSession(); v.session == nil {
				return v.askForEntry(http.StatusUnauthorized, "Your session has ended.")
			}
			v.Access, v.area = v.session.access, area.Path
			if area.open != nil && !area.open(v.Access) {
				return noSuchPage(v)
			}
			return serve(v)
		}))
	}
}

// findSession returns the session that the request proves, or nil.
func (v *visit) findSession() *session {
	found, ok := v.console.sessions.get(v.r.PathValue("session"))
	// A server on another port can add cookies of the same name.
	if ok && !found.access.revoked() && slices.ContainsFunc(v.r.CookiesNamed(cookieName), found.knows) {
		return found
	}
	return nil
}

func (s *session) knows(cookie *http.Cookie) bool {
	return subtle.ConstantTimeCompare([]byte(cookie.Value), []byte(s.cookie)) == 1
}

func showEntry(v *visit) error { return v.askForEntry(http.StatusOK, "") }

func (v *visit) askForEntry(status int, problem string) error {
	return v.render(status, "entry", "Sign in", struct {
		Problem, Card string
		ByToken       bool
	}{problem, v.form("card"), v.console.config.Token != nil})
}

func enterByLink(v *visit) error {
	if v.r.Method == http.MethodHead { // a program that only checks the link does not use it up
		return nil
	}
	access, ok := v.console.links.take(v.r.PathValue("link"))
	if !ok || access.revoked() {
		return v.askForEntry(http.StatusUnauthorized, "That link has been used, or has expired.")
	}
	return v.enter(access)
}

func enterByToken(v *visit) error {
	if check := v.console.config.Token; check != nil {
		token := mask.NewSecret("token", strings.TrimSpace(v.r.PostFormValue("token")))
		if access, err := check(v.r.Context(), token); err == nil {
			return v.enter(access)
		}
	}
	return v.askForEntry(http.StatusUnauthorized, "That token does not open the console.")
}

func (v *visit) enter(access Access) error {
	entered := &session{access: access, cookie: rand.Text()}
	path := v.console.sessionPath(v.console.sessions.add(entered, sessionLife))
	v.setCookie(path, entered.cookie, int(sessionLife.Seconds()))
	if card := v.form("card"); card != "" {
		path += "approvals#card-" + url.PathEscape(card)
	}
	http.Redirect(v.w, v.r, path, http.StatusSeeOther)
	return nil
}

func leave(v *visit) error {
	v.console.sessions.take(v.r.PathValue("session"))
	v.setCookie(v.base(), "", -1)
	http.Redirect(v.w, v.r, v.console.config.Path+"/", http.StatusSeeOther)
	return nil
}

func (v *visit) setCookie(path, value string, seconds int) {
	http.SetCookie(v.w, &http.Cookie{
		Name: cookieName, Value: value, Path: path, MaxAge: seconds, HttpOnly: true, Secure: v.r.TLS != nil,
		SameSite: http.SameSiteLaxMode, // Strict would fail a link that was opened from a web page
	})
}

func (c *Console) sessionPath(key string) string { return c.config.Path + "/in/" + key + "/" }
