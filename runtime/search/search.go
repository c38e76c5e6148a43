// Package search ranks tools for a query, by BM25 over their names, descriptions and arguments.
package search

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/kljensen/snowball/english"
)

// BM25's usual constants: how fast repeats stop counting, and how much length counts.
const (
	saturation   = 1.2
	lengthWeight = 0.75
)

// A word in a name says more than one in a description, and that more than one in an argument.
const (
	nameWeight     = 3
	argumentWeight = 0.4

	// prefixWeight is for a word that only begins with the query's, as "repository" does with "repo".
	prefixWeight = 0.5
	minPrefix    = 4
	maxTerms     = 32
)

// Document is the text of one tool.
type Document struct{ Name, Description, Arguments string }

// Index is immutable, and safe for concurrent use.
type Index struct {
	names    []string
	terms    []string // sorted
	postings map[string][]posting
}

type posting struct {
	document int
	score    float64
}

// NewIndex indexes documents, which results then name by position.
func NewIndex(documents []Document) *Index {
	index := &Index{postings: map[string][]posting{}}
	stems := map[string]string{}
	counts := make([]map[string]float64, len(documents))
	for i := range counts {
		counts[i] = map[string]float64{}
		index.names = append(index.names, documents[i].Name)
	}
	for _, field := range []struct {
		weight float64
		text   func(Document) string
	}{
		{nameWeight, func(d Document) string { return d.Name }},
		{1, func(d Document) string { return d.Description }},
		{argumentWeight, func(d Document) string { return d.Arguments }},
	} {
		fieldTerms, total := make([][]string, len(documents)), 0
		for i, document := range documents {
			fieldTerms[i] = terms(field.text(document), stems)
			total += len(fieldTerms[i])
		}
		for i, found := range fieldTerms {
			relativeLength := float64(len(found)*len(documents)) / float64(total)
			for _, term := range found {
				counts[i][term] += field.weight / (1 - lengthWeight + lengthWeight*relativeLength)
			}
		}
	}
	for i, document := range counts {
		for term, count := range document {
			index.postings[term] = append(index.postings[term], posting{i, count / (count + saturation)})
		}
	}
	for term := range index.postings {
		index.terms = append(index.terms, term)
	}
	slices.Sort(index.terms)
	return index
}

// Search returns the positions of the best documents that are visible, best first.
func (index *Index) Search(query string, limit int, visible func(document int) bool) []int {
	scores, best := make([]float64, len(index.names)), make([]float64, len(index.names))
	wanted := terms(query, map[string]string{})
	wanted = wanted[:min(len(wanted), maxTerms)]
	slices.Sort(wanted)
	for _, term := range slices.Compact(wanted) {
		matching := index.match(term, best)
		rarity := math.Log(1 + (float64(len(scores)-matching)+0.5)/(float64(matching)+0.5))
		for i, score := range best {
			scores[i] += rarity * score
		}
		clear(best)
	}

	query = strings.TrimSpace(query)
	var found []int
	for i, score := range scores {
		if strings.EqualFold(index.names[i], query) {
			score = math.Inf(1)
		}
		if scores[i] = score; score > 0 && visible(i) {
			found = append(found, i)
		}
	}
	slices.SortFunc(found, func(a, b int) int { return cmp.Or(cmp.Compare(scores[b], scores[a]), a-b) })
	return found[:min(len(found), limit)]
}

// match sets each document's score for one term, and returns how many have one.
func (index *Index) match(term string, best []float64) (matching int) {
	at, _ := slices.BinarySearch(index.terms, term)
	for _, candidate := range index.terms[at:] {
		weight := 1.0
		if candidate != term {
			if len(term) < minPrefix || !strings.HasPrefix(candidate, term) {
				break
			}
			weight = prefixWeight
		}
		for _, p := range index.postings[candidate] {
			if best[p.document] == 0 {
				matching++
			}
			best[p.document] = max(best[p.document], weight*p.score)
		}
	}
	return matching
}

// terms splits text into stems, also inside snake_case and camelCase. A script
// that is written without spaces gives one for each character.
func terms(text string, stems map[string]string) []string {
	var spaced strings.Builder
	runes := []rune(text)
	for i, r := range runes {
		startsWord := i > 0 && unicode.IsUpper(r) && (!unicode.IsUpper(runes[i-1]) || i+2 < len(runes) && unicode.IsLower(runes[i+1]) && unicode.IsLower(runes[i+2]))
		if startsWord || r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
	}

	var found []string
	for word := range strings.FieldsFuncSeq(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		stem, known := stems[word]
		if !known {
			if !english.IsStopWord(word) {
				stem = english.Stem(word, true)
			}
			stems[word] = stem
		}
		if stem != "" {
			found = append(found, stem)
		}
	}
	return found
}
