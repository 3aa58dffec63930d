//go:build !cgo

package oracle

import "github.com/cairn-cdc/cairn/apply"

// New says that this build cannot reach Oracle.
func New(apply.TargetOptions) (apply.Target, error) {
	return nil, apply.Setupf("Oracle is left out of this cairn, which was built with CGO_ENABLED=0; " +
		"build it with CGO_ENABLED=1 and a C compiler")
}
