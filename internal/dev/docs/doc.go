// Package docs has only tests: they keep the generated parts of the manual, and
// every command that it quotes, true. `make docs` rewrites the generated parts.
package docs
