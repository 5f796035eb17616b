// Package docs holds the README and the manual to the product: it runs their
// examples, follows their links, and compares their reference tables with the code.
package docs
