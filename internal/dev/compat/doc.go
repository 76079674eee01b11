// Package compat has only tests. They hold the plugins to two promises: a script written for the first
// release keeps working, and what that release stored opens whole. testdata/first-release is the output
// of that release's own binaries, and is never edited by hand. The tests use the command line alone.
package compat
