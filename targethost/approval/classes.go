package approval

import (
	"strings"
)

// Classes is a set of classes that wait for a person. The zero value is empty.
// As text it is a list such as "read,write,destructive".
type Classes uint8

// The sets that others are made from, with |.
const (
	AskRead Classes = 1 << iota
	askWriteAlone
	AskDestructive
	// AskWrite includes AskDestructive.
	AskWrite = askWriteAlone | AskDestructive
	AskAll   = AskRead | AskWrite
)

// ParseClasses reads a list of classes separated by commas. "all" is every class;
// "none", like the empty list, is no class.
func ParseClasses(list string) (Classes, error) {
	list = strings.ToLower(strings.TrimSpace(list))
	if list == "" || list == "none" {
		return 0, nil
	}
	var set Classes
	for name := range strings.SplitSeq(list, ",") {
		switch name = strings.TrimSpace(name); Class(name) {
		case Read:
			set |= AskRead
		case Write:
			set |= AskWrite
		case Destructive:
			set |= AskDestructive
		case "all":
			set |= AskAll
		default:
			return 0, ErrBadArguments.Errorf("%.40q is not a class of call", name).
				Next("Give read, write or destructive, separated by commas, or all, or none")
		}
	}
	return set, nil
}

// Asks reports whether a call of the class waits for a person.
func (s Classes) Asks(class Class) bool {
	switch class {
	case Read:
		return s&AskRead != 0
	case Write:
		return s&askWriteAlone != 0
	case Destructive:
		return s&AskWrite != 0
	}
	return s != 0
}

// String returns the list that [ParseClasses] reads, which is empty for no class.
func (s Classes) String() string {
	var names []string
	for _, class := range []Class{Read, Write, Destructive} {
		if s.Asks(class) {
			names = append(names, string(class))
		}
	}
	return strings.Join(names, ",")
}

// MarshalText returns the same as String.
func (s Classes) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText sets s as [ParseClasses] would, and leaves it alone on an error.
func (s *Classes) UnmarshalText(list []byte) error {
	set, err := ParseClasses(string(list))
	if err == nil {
		*s = set
	}
	return err
}

// ParseAsk adds up the values of a flag such as --ask. Each is a list for
// [ParseClasses], for the whole run or, after ID=, for one host. An empty list is
// refused, so that an unset variable cannot turn asking off, and no error quotes
// a value.
func ParseAsk(values []string) (all Classes, byHost map[string]Classes, err error) {
	byHost = map[string]Classes{}
	for _, value := range values {
		id, list, named := strings.Cut(value, "=")
		if !named {
			list = value
		}
		classes, err := ParseClasses(list)
		switch {
		case err != nil, strings.TrimSpace(list) == "":
			return 0, nil, ErrBadArguments.Errorf("one of the calls to ask about is no class of call").
				Next("Give read, write or destructive, separated by commas, or all, or none")
		case named:
			byHost[id] |= classes
		default:
			all |= classes
		}
	}
	return all, byHost, nil
}
