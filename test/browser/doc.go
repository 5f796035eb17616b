// Package browser tests the page of -o html in Chromium. Run it with make test-browser.
package browser
