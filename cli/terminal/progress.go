package terminal

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/grantway/grantway/runtime/visible"
)

// patience is how long a step may take before it is shown.
const patience = 400 * time.Millisecond

// Progress shows on a terminal that a slow step is under way, until done is called. A pipe or a file gets nothing.
func Progress(out io.Writer, step string) (done func()) {
	if file, ok := out.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		return func() {}
	}
	return spin(out, step)
}

func spin(out io.Writer, step string) (done func()) {
	const clearLine = "\r\x1b[K"
	var drawing sync.WaitGroup
	started, stop := time.Now(), make(chan struct{})
	drawing.Go(func() {
		for frame, pause := 0, patience; ; frame, pause = frame+1, patience/4 {
			select {
			case <-time.After(pause):
				fmt.Fprintf(out, "%s%c %.60s (%ds)", clearLine, `|/-\`[frame%4], visible.Line(step), int(time.Since(started).Seconds()))
			case <-stop:
				if frame > 0 {
					fmt.Fprint(out, clearLine)
				}
				return
			}
		}
	})
	return sync.OnceFunc(func() {
		close(stop)
		drawing.Wait()
	})
}
