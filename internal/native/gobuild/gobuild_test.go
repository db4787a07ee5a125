package gobuild

import (
	"testing"

	"rea/internal/native/image"
)

func TestOrigins(t *testing.T) {
	const info = "path\tshop/cmd/till\nmod\tshop\t(devel)\t\ndep\tshop/plugin\tv1.0.0\th1:x\ndep\tgopkg.in/yaml.v3\tv3.0.1\th1:y"
	for function, want := range map[string]Package{
		"main.main":                          {Path: "main", Origin: Own},
		"shop/cart.(*Cart).Add":              {Path: "shop/cart", Origin: Own, Module: "shop"},
		"shop/cart.Cart.net/http.close":      {Path: "shop/cart", Origin: Own, Module: "shop"},
		"shop/plugin/tax.Rate":               {Path: "shop/plugin/tax", Origin: Dependency, Module: "shop/plugin"},
		"gopkg.in/yaml%2ev3.Marshal":         {Path: "gopkg.in/yaml.v3", Origin: Dependency, Module: "gopkg.in/yaml.v3"},
		"slices.Sort[shop/cart.Item]":        {Path: "slices", Origin: Standard},
		"vendor/golang.org/x/net/idna.Value": {Path: "vendor/golang.org/x/net/idna", Origin: Standard},
		"type:.eq.shop/cart.Item":            {},
	} {
		p := Read(&image.GoTable{BuildInfo: info, Functions: []image.Symbol{{Name: function}}})
		var got Package
		if len(p.Packages) > 0 {
			got = p.Packages[0]
			got.Functions = 0
		}
		if got != want || p.Owns(function) != (want.Path != "" && want.Origin == Own) {
			t.Errorf("%s: %+v, want %+v", function, got, want)
		}
	}
}
