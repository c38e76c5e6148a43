package sqltools

import (
	"database/sql/driver"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"unicode"

	"github.com/kljensen/snowball/english"
	"modernc.org/sqlite"
)

const maxQueryWords = 32

// sqliteDriver adds to tenants' databases what a service needs, and PostgreSQL has by itself.
var sqliteDriver = func() *sqlite.Driver {
	d := &sqlite.Driver{}
	// SQLite may run a deterministic function ahead of the condition that guards it.
	d.MustRegisterScalarFunction("fail", 1, fail)
	d.MustRegisterDeterministicScalarFunction("fts_any", 1, ftsAny)
	d.MustRegisterDeterministicScalarFunction("inet_contains", 2, inetContains)
	return d
}()

// fail is RAISE, which SQLite allows only in a trigger.
func fail(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
	if args[0] == nil {
		return nil, errors.New("the tool refused the call")
	}
	return nil, errors.New(fmt.Sprint(args[0]))
}

// ftsAny quotes each word, since FTS5 reads punctuation and some words as syntax.
func ftsAny(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
	var telling, common []string
	if args[0] != nil {
		for word := range strings.FieldsFuncSeq(fmt.Sprint(args[0]), func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N, unicode.M) }) {
			if len(telling)+len(common) == maxQueryWords {
				break
			}
			if english.IsStopWord(strings.ToLower(word)) {
				common = append(common, word)
			} else {
				telling = append(telling, word)
			}
		}
	}
	if len(telling) == 0 {
		telling = common
	}
	return `"` + strings.Join(telling, `" OR "`) + `"`, nil
}

func inetContains(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
	if slices.Contains(args, nil) {
		return nil, nil
	}
	network, err := netip.ParsePrefix(fmt.Sprint(args[0]))
	if err != nil {
		return nil, fmt.Errorf("%.60q is not a network, such as 192.0.2.0/24", fmt.Sprint(args[0]))
	}
	address, err := netip.ParseAddr(fmt.Sprint(args[1]))
	if err != nil {
		return nil, fmt.Errorf("%.60q is not an IP address, such as 192.0.2.1 or 2001:db8::1", fmt.Sprint(args[1]))
	}
	return network.Contains(address.WithZone("")), nil
}
