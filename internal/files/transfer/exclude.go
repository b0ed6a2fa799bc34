package transfer

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/fault"
)

// exclusions are patterns as rsync's --exclude takes them. Each matches the path of an
// entry, which for a folder ends with a slash.
type exclusions []*regexp.Regexp

func (e exclusions) match(name string, folder bool) bool {
	if folder {
		name += "/"
	}
	return slices.ContainsFunc(e, func(pattern *regexp.Regexp) bool { return pattern.MatchString(name) })
}

// patternPart matches what stands for more than itself in a pattern, or one character.
var patternPart = regexp.MustCompile(`(?s)\*+|\?|\[[!^]?\]?(?:\[:\w+:\]|[^\]])*\]|\\?.`)

func parseExclusions(patterns []string) (parsed exclusions, _ error) {
	for _, pattern := range patterns {
		compiled, err := regexp.Compile(translate(pattern))
		// To rsync the last three would match nothing, or mean the opposite.
		if err != nil || strings.Trim(pattern, "/") == "" ||
			strings.HasPrefix(pattern, "./") || strings.HasPrefix(pattern, "+ ") || strings.HasPrefix(pattern, "- ") {
			return nil, fault.BadArguments.Errorf("%q is no pattern to exclude", pattern).
				Next(`Give one such as "*.log", "node_modules/" for folders, or "/build" for the top alone`)
		}
		parsed = append(parsed, compiled)
	}
	return parsed, nil
}

func translate(pattern string) string {
	start, end := `(?s)(?:^|/)`, `/?$`
	if rest, anchored := strings.CutPrefix(pattern, "/"); anchored {
		pattern, start = rest, `(?s)^`
	} else if rest, anywhere := strings.CutPrefix(pattern, "**/"); anywhere {
		pattern = rest
	}
	if rest := strings.TrimSuffix(strings.TrimSuffix(pattern, "/***"), "/"); rest != pattern { // folders alone
		pattern, end = rest, `/$`
	}
	if !strings.ContainsAny(pattern, "*?[") { // where a backslash is itself
		return start + regexp.QuoteMeta(pattern) + end
	}
	if strings.HasSuffix(pattern, "/*") || strings.HasSuffix(pattern, "/**") {
		pattern = strings.TrimRight(pattern, "*") + "?*" // a folder's own closing slash is no entry of it
	}
	return start + patternPart.ReplaceAllStringFunc(pattern, func(part string) string {
		switch {
		case part == "*":
			return `[^/]*`
		case part[0] == '*':
			return `.*`
		case part == "?":
			return `[^/]`
		case strings.HasPrefix(part, "[!"), strings.HasPrefix(part, "[^"):
			return "[^" + part[2:len(part)-1] + "/]"
		case len(part) > 1 && part[0] == '[':
			return part
		}
		return regexp.QuoteMeta(strings.TrimPrefix(part, `\`))
	}) + end
}
