package syntax

import "fmt"

// The codes of compile errors, which applications match on.
const (
	CodeBadToken        = "SC1001"
	CodeEarlyEnd        = "SC1002"
	CodeInvalid         = "SC2000" // any fault of meaning that has no code of its own
	CodeUnresolved      = "SC2001"
	CodeUnknownFunction = "SC2005"
	CodeStarWithGroupBy = "SC2041"
	CodeArgumentCount   = "SC2050"
	CodeBadCount        = "SC2060"
	CodeNestedAggregate = "SC2101"
	CodeUngrouped       = "SC2102"
	CodeSubqueryOrderBy = "SC2202"
	CodeSubqueryTop     = "SC2203"
	CodeSubqueryOffset  = "SC2204"
	CodeLimit           = "SC3000" // the query is past one of the stated limits
)

// Error is a fault at a place in the query text.
type Error struct {
	Span
	Code, Message string
}

func (e *Error) Error() string { return e.Message }

// Fail abandons the parsing or checking of a query. It must run below Catch.
func Fail(at Span, code, format string, args ...any) {
	panic(&Error{Span: at, Code: code, Message: fmt.Sprintf(format, args...)})
}

// Catch runs fn and returns the Error with which it called Fail, if it did.
func Catch(fn func()) (err *Error) {
	defer func() {
		switch thrown := recover().(type) {
		case nil:
		case *Error:
			err = thrown
		default:
			panic(thrown)
		}
	}()
	fn()
	return nil
}
