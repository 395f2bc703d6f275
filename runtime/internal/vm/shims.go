package vm

import (
	_ "embed"
	"regexp"
	"sync"

	"github.com/dop251/goja"
)

var (
	//go:embed shims/regexp.js
	regexpShim string
	//go:embed shims/locale.js
	localeShim string
)

// shimsFor returns the stand-ins for built-ins that goja lacks and the source seems to
// use. They run in every VM of the script, so other scripts are spared them.
func shimsFor(source string) (needed []*goja.Program) {
	for _, s := range shims() {
		if s.sign.MatchString(source) {
			needed = append(needed, s.code)
		}
	}
	return needed
}

type shim struct {
	sign *regexp.Regexp
	code *goja.Program
}

var shims = sync.OnceValue(func() []shim {
	return []shim{
		{regexp.MustCompile(`RegExp(\[|\.(\$|input|lastMatch|leftContext|rightContext))`), goja.MustCompile("shim", regexpShim, false)},
		{regexp.MustCompile(`toLocaleString`), goja.MustCompile("shim", localeShim, false)},
	}
})
