package dashboard

import (
	"slices"
	"strconv"
	"strings"
)

// pageSize is how many rows a list shows at once.
const pageSize = 50

// pager says which part of a list is shown. Previous and Next are values for Param, or "" for none.
type pager struct {
	Param, Noun        string
	First, Last, Total int
	Previous, Next     string
}

// paginate returns the part of a list that a parameter asks for, or the nearest that there is.
func paginate[T any](v *visit, param, noun string, items []T, size int) ([]T, pager) {
	number, _ := strconv.Atoi(v.query.Get(param))
	number = max(1, min(number, (len(items)+size-1)/size))
	p := pager{Param: param, Noun: noun, First: (number-1)*size + 1, Last: min(number*size, len(items)), Total: len(items)}
	if number > 1 {
		p.Previous = strconv.Itoa(number - 1)
	}
	if p.Last < p.Total {
		p.Next = strconv.Itoa(number + 1)
	}
	return items[p.First-1 : p.Last], p
}

// search returns a test of whether any of some texts holds what a parameter asks for, in any case.
func (v *visit) search(param string) func(texts ...string) bool {
	wanted := strings.ToLower(v.param(param))
	return func(texts ...string) bool {
		return wanted == "" || slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(strings.ToLower(text), wanted) })
	}
}

// param drops the spaces that come with pasted text.
func (v *visit) param(name string) string { return strings.TrimSpace(v.query.Get(name)) }

func filtered[T any](items []T, keep func(T) bool) (kept []T) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
