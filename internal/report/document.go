package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf16"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// JSON writes a document, indented.
func JSON(w io.Writer, document any) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(document); err != nil {
		return err
	}
	_, err := w.Write(escapeHidden(encoded.Bytes()))
	return err
}

// hidden picks the controls that JSON or YAML allows raw but a terminal obeys.
func hidden(r rune) bool { return r > '~' && !strconv.IsPrint(r) }

func escapeHidden(encoded []byte) []byte {
	if !bytes.ContainsFunc(encoded, hidden) {
		return encoded
	}
	var out bytes.Buffer
	for _, r := range string(encoded) {
		if !hidden(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.Encode([]rune{r}) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.Bytes()
}

// Template writes a document through one of kubectl's template printers.
func Template(w io.Writer, printer printers.ResourcePrinter, document any) error {
	encoded, err := json.Marshal(document)
	if err != nil {
		return err
	}
	var object unstructured.Unstructured
	if err := utiljson.Unmarshal(encoded, &object.Object); err != nil {
		return err
	}
	var printed strings.Builder
	if err := printer.PrintObj(&object, &printed); err != nil {
		return err
	}
	_, err = io.WriteString(w, text.PrintableLines(printed.String()))
	return err
}
