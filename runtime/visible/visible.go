// Package visible spells out the characters that a reader would not see, or that a terminal or
// a browser would act on, such as escapes and marks of direction. The result is valid inside JSON.
package visible

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
)

// Line escapes line breaks and tabs too.
func Line(text string) string { return escape(text, "") }

// Text keeps line breaks and tabs.
func Text(text string) string { return escape(text, "\n\t") }

func escape(text, kept string) string {
	var out strings.Builder
	out.Grow(len(text))
	for _, r := range text {
		if ' ' <= r && r <= '~' || strings.ContainsRune(kept, r) || shows(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.Encode([]rune{r}) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

// emojiStyle follows many an emoji.
const emojiStyle = '\ufe0f'

// shows is false for selectors and fillers too, which count as graphic, and can carry a hidden text.
func shows(r rune) bool {
	return r == emojiStyle || unicode.IsGraphic(r) && !unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}
