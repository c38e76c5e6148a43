package main

import (
	"fmt"
	"os"
	"strings"
)

// writeChart draws the CPU time of each path of one workload, as bars. One that would dwarf the others is cut short.
func writeChart(file string, subjects []*subject) error {
	const rowHeight, left, width, longestRatio = 26, 150, 420.0, 6
	yardstick := subjects[0].median().CPUMicros
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 %d" width="720" font-family="sans-serif" font-size="13">`+"\n", 50+rowHeight*len(subjects))
	fmt.Fprintf(&svg, `<rect width="100%%" height="100%%" fill="#fff"/><text x="12" y="22" font-weight="bold">CPU time for a %s</text>`+"\n", subjects[0].workload)
	for i, s := range subjects {
		cpu, y, colour, cut := s.median().CPUMicros, 38+rowHeight*i, "#9aa3af", ""
		if s.maxRatio > 0 && i > 0 {
			colour = "#14a392"
		}
		if cpu > longestRatio*yardstick {
			cut = "… "
		}
		length := width * min(cpu/yardstick/longestRatio, 1)
		fmt.Fprintf(&svg, `<text x="%d" y="%d" text-anchor="end">%s</text><rect x="%d" y="%d" width="%.0f" height="18" fill="%s"/><text x="%.0f" y="%[2]d">%[9]s%.0f µs, %.1fx</text>`+"\n",
			left-8, y+14, s.path, left, y, length, colour, left+length+6, cut, cpu, cpu/yardstick)
	}
	return os.WriteFile(file, []byte(svg.String()+"</svg>\n"), 0o644)
}
