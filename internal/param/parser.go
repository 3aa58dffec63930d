package param

import (
	"errors"
	"os"

	"github.com/cairn-cdc/cairn/internal/home"
)

func readText(path string) (string, error) {
	data, err := os.ReadFile(path)
	return string(data), err
}

func parse(_ home.Home, _, _, _ string) (*File, error) {
	return nil, errors.New("the parameter grammar is not written yet")
}
