// Package badinput marks the errors that a wrong flag, argument or option causes. A command exits with 2 for them.
package badinput

import (
	"errors"
	"fmt"
)

type marked struct{ error }

func (e marked) Unwrap() error { return e.error }

// Mark returns err, marked. It must not be nil.
func Mark(err error) error { return marked{err} }

// Errorf is [fmt.Errorf], marked.
func Errorf(format string, args ...any) error { return marked{fmt.Errorf(format, args...)} }

// Is reports whether err, or an error that it wraps, is marked.
func Is(err error) bool { return errors.As(err, new(marked)) }

type unknownName struct{ error }

// UnknownName marks err, which says that nothing has the name that was given.
func UnknownName(err error) error { return marked{unknownName{err}} }

// IsUnknownName reports whether err, or an error that it wraps, is from [UnknownName].
func IsUnknownName(err error) bool { return errors.As(err, new(unknownName)) }

type misconfigured struct{ error }

func (e misconfigured) Unwrap() error { return e.error }

// Misconfigured marks a mistake in the setup that shows only once a run has begun. A command exits with 1 for it.
func Misconfigured(err error) error { return misconfigured{err} }

// NeedsMending reports whether err has either mark, so that waiting will not end it.
func NeedsMending(err error) bool { return Is(err) || errors.As(err, new(misconfigured)) }
