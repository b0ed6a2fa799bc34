package console

import (
	"errors"
	"net/http"
	"strings"

	"github.com/hostlink-sdk/hostlink"
	"github.com/hostlink-sdk/hostlink/internal/fault"
)

// refreshHeader marks a request that a page's script makes by itself.
const refreshHeader = "Console-Refresh"

// A route answers one request. Its error is shown to the person.
type route func(*visit) error

// A visit is one request, and who makes it.
type visit struct {
	Access
	console *Console
	session *session // nil before entry
	area    string
	w       http.ResponseWriter
	r       *http.Request
}

func (v *visit) serve(serve route) {
	err := v.r.ParseForm()
	if err != nil { // its text may quote a secret
		err = fault.BadArguments.Errorf("the form cannot be read, or is too large").Next("Shorten it, and try again")
	} else if err = serve(v); err == nil {
		return
	}
	status := http.StatusUnprocessableEntity
	if errors.Is(err, fault.NotFound) {
		status = http.StatusNotFound
	}
	if v.render(status, "problem", "That did not work", explain(err)) != nil {
		http.Error(v.w, "The page cannot be shown.", http.StatusInternalServerError)
	}
}

// explain returns an error as sentences, without its code.
func explain(err error) string {
	text := err.Error()
	if ours, ok := errors.AsType[*hostlink.Error](err); ok {
		text = ours.Message()
	}
	return capital(text)
}

// form returns a field of the form or of the query, without blanks around it.
func (v *visit) form(name string) string { return strings.TrimSpace(v.r.FormValue(name)) }

// base returns the path that the page's links are relative to.
func (v *visit) base() string {
	if v.session == nil {
		return v.console.config.Path + "/"
	}
	return v.console.sessionPath(v.r.PathValue("session"))
}

// show answers with pages/NAME.html, whose template "main" gets data.
func (v *visit) show(name, title string, data any) error {
	return v.render(http.StatusOK, name, title, data)
}

// done ends a POST: the browser goes to a path such as "runs", and shows the notice there.
func (v *visit) done(path, notice string) error {
	v.session.notice.Store(&notice)
	http.Redirect(v.w, v.r, v.base()+path, http.StatusSeeOther)
	return nil
}

// A frame is what the layout shows around a page.
type frame struct {
	Title, Notice, Person string
	Root, Base, Here      string
	Tabs                  []tab // none before entry
	Data                  any
}

type tab struct {
	area
	Current bool
	Count   int
}

func (v *visit) render(status int, name, title string, data any) error {
	root := v.console.config.Path
	page := frame{Title: title, Root: root, Base: v.base(), Here: root + v.r.URL.RequestURI(), Data: data}
	if v.session != nil {
		page.Person, page.Tabs, page.Notice = v.Name, v.tabs(), v.takeNotice()
	}
	html, err := v.console.views.render(name, page)
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	_, _ = v.w.Write(html) // a browser that has gone needs no answer
	return nil
}

func (v *visit) takeNotice() string {
	if v.r.Header.Get(refreshHeader) == "" {
		if notice := v.session.notice.Swap(nil); notice != nil {
			return *notice
		}
	}
	return ""
}

func (v *visit) tabs() (tabs []tab) {
	for _, area := range v.console.areas {
		if area.Title == "" || !area.open(v.Access) {
			continue
		}
		next := tab{area: area, Current: area.Path == v.area}
		if area.count != nil {
			next.Count = area.count(v)
		}
		tabs = append(tabs, next)
	}
	return tabs
}

func showFirstArea(v *visit) error {
	for _, area := range v.console.areas {
		if area.Title != "" && area.open(v.Access) {
			http.Redirect(v.w, v.r, v.base()+area.Path, http.StatusSeeOther)
			return nil
		}
	}
	return noSuchPage(v)
}

// showStatus serves the frame alone, whose counts a page that is not live keeps fresh.
func showStatus(v *visit) error { return v.show("problem", "Status", "") }
