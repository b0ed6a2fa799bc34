//go:build browser

package console_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// patience is how long a step may take on a machine that is very busy.
const patience = 90 * time.Second

// browser is the one Chromium of all the tests. It is found on PATH.
var browser context.Context

func TestMain(m *testing.M) {
	// chromedp adds --no-sandbox for root alone.
	allocator, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.DisableGPU, chromedp.StartTimeout(patience), chromedp.WindowSize(1280, 800),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("hide-scrollbars", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	defer stop()
	browser, stop = chromedp.NewContext(allocator)
	defer stop()
	if err := chromedp.Do(browser); err != nil {
		log.Panicf("these tests need Chromium: %v", err)
	}
	m.Run()
}

// A tab is a person's browser, with cookies of its own. Each method waits for what it needs.
type tab struct {
	t   *testing.T
	ctx context.Context
}

// openTab opens url. The test fails if a script throws, or the content policy is broken.
// Questions that the page asks with confirm are answered with yes.
func openTab(t *testing.T, url string) *tab {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(browser, chromedp.WithNewBrowserContext())
	require.NoError(t, chromedp.Do(ctx))
	var listeners sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		listeners.Wait()
	})
	messages, dialogs := chromedp.Console(ctx), chromedp.Events(ctx, page.JavascriptDialogOpening)
	listeners.Go(func() {
		for message, err := range messages {
			if err == nil { // the last is the tab's end
				assert.False(t, message.IsException() || message.Source == "security", message.Text)
			}
		}
	})
	listeners.Go(func() {
		for dialog, err := range dialogs {
			if err == nil && assert.EqualValues(t, "confirm", dialog.Type) {
				_, _ = chromedp.Call(ctx, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: true})
			}
		}
	})
	b := &tab{t, ctx}
	b.visit(url)
	return b
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	require.NoError(b.t, chromedp.Do(ctx, steps...))
}

func (b *tab) visit(url string) { b.t.Helper(); b.do(chromedp.Navigate(url)) }

// until waits for a JavaScript expression to be true, across page loads too.
func (b *tab) until(format string, args ...any) {
	b.t.Helper()
	expression := fmt.Sprintf("document.readyState == 'complete' && Boolean("+format+")", args...)
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	for {
		holds, err := chromedp.Run(ctx, chromedp.Evaluate[bool](expression))
		if holds {
			return
		}
		select {
		case <-ctx.Done():
			require.FailNow(b.t, "never true: "+expression, "%v\n%s", err, b.value("document.body.innerText"))
		case <-time.After(25 * time.Millisecond):
		}
	}
}

// value returns a JavaScript expression as a string.
func (b *tab) value(expression string) string {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	value, err := chromedp.Run(ctx, chromedp.Evaluate[string]("String("+expression+")"))
	require.NoError(b.t, err)
	return value
}

// see waits until an element that the selector finds shows text.
func (b *tab) see(selector, text string) {
	b.t.Helper()
	b.until("[...document.querySelectorAll(%q)].some(e => e.checkVisibility() && e.innerText.includes(%q))",
		selector, text)
}

// click waits for an element that can be used, and clicks it. It does so within the page,
// since a live page can move between finding an element and pointing at it.
func (b *tab) click(selector string) {
	b.t.Helper()
	b.until("(e => e?.checkVisibility() && !e.disabled && !e.form?.ariaBusy && (e.click(), true))"+
		"(document.querySelector(%q))", selector)
}

// fill puts text into a field, or chooses the option with that value.
func (b *tab) fill(selector, text string) {
	b.t.Helper()
	b.until("(e => e?.checkVisibility() && (e.focus(), e.value = %q, true))(document.querySelector(%q))",
		text, selector)
}

// press sends real keys to whatever has the focus.
func (b *tab) press(keys string) { b.t.Helper(); b.do(chromedp.KeyEvent(keys)) }

// staysText checks a page that shows hostile: no element came of it, no character that
// hides or reorders text is left, and it has not pushed the page wider than a phone.
func (b *tab) staysText() {
	b.t.Helper()
	b.see("main", hostileShown)
	assert.Equal(b.t, "0", b.value(`document.querySelectorAll("main img, main script, [onerror]").length`))
	assert.NotRegexp(b.t, `[\x1b\x{202e}\x{2066}\x{200b}]`, b.value("document.documentElement.outerHTML"))
	b.do(chromedp.EmulateViewport(360, 740))
	assert.Equal(b.t, "360", b.value("document.documentElement.scrollWidth"))
	b.do(chromedp.EmulateReset())
}

// picture saves the page in light and dark, wide and on a phone, if SCREENSHOTS names a folder.
func (b *tab) picture(name string) {
	b.t.Helper()
	dir := os.Getenv("SCREENSHOTS")
	if dir == "" {
		return
	}
	for _, look := range []string{"light", "dark", "phone"} {
		scheme, size := "light", []int64{1280, 800}
		switch look {
		case "dark":
			scheme = look
		case "phone":
			size = []int64{390, 844}
		}
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
		})
		require.NoError(b.t, err)
		b.do(chromedp.EmulateViewport(size[0], size[1]))
		picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		require.NoError(b.t, err)
		require.NoError(b.t, os.WriteFile(filepath.Join(dir, name+"-"+look+".png"), picture, 0o600))
	}
	b.do(chromedp.EmulateReset())
}
