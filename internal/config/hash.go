package config

import (
	"crypto/sha256"
	"fmt"
	"io"
	"reflect"
)

// PolicyHash identifies the rules, whatever their layout and comments. Settings
// that are left out do not count, so a release that adds one keeps the hash.
func (c *Config) PolicyHash() string {
	sum := sha256.New()
	for i := range c.Rules {
		writeSettings(sum, fmt.Sprint(i), reflect.ValueOf(c.Rules[i]))
	}
	return fmt.Sprintf("%.6x", sum.Sum(nil)) // short enough to compare by eye
}

func writeSettings(w io.Writer, path string, v reflect.Value) {
	if v.IsZero() {
		return
	}
	if v = reflect.Indirect(v); v.Kind() != reflect.Struct {
		_, _ = fmt.Fprintf(w, "%s=%q\n", path, fmt.Sprint(v)) // a hash takes every write
		return
	}
	for i := range v.NumField() {
		if f := v.Type().Field(i); f.IsExported() || f.Anonymous {
			writeSettings(w, path+"."+f.Tag.Get("yaml"), v.Field(i))
		}
	}
}
