//go:build live

package live_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// chatTemplate is in the ChatML form, with tool calls as Hermes models write them.
const chatTemplate = `{%- if tools %}{{ '<|im_start|>system\nCall a tool as <tool_call>JSON</tool_call>.\n<tools>' }}
{%- for tool in tools %}{{ '\n' }}{{ tool | tojson }}{%- endfor %}{{ '\n</tools><|im_end|>\n' }}{%- endif %}
{%- for message in messages %}
{%- if message.role == 'tool' %}{{ '<|im_start|>user\n<tool_response>\n' + message.content + '\n</tool_response><|im_end|>\n' }}
{%- else %}{{ '<|im_start|>' + message.role + '\n' }}{%- if message.content %}{{ message.content }}{%- endif %}
{%- for call in message.tool_calls or [] %}{{ '<tool_call>\n{"name": "' + call.function.name + '", "arguments": ' }}{{ call.function.arguments | tojson }}{{ '}\n</tool_call>' }}{%- endfor %}
{{- '<|im_end|>\n' }}{%- endif %}
{%- endfor %}
{%- if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{%- endif %}`

// writeModel writes a LLaMA of one layer whose weights are set, not trained. It says call, or
// answer if its prompt holds a tool's result, and then stops. Each of the two is one token.
//
// A token lights one dimension. Attention has no queries or keys, so it takes the mean of the
// prompt, and of that it passes on only whether a result is there. The feed-forward part is zero.
func writeModel(t *testing.T, call, answer string) string {
	const width = 32
	const ordinary, spoken, result, resultSeen = 0, 1, 2, 3 // the dimensions
	const normal, unknown, control, userDefined, byteToken = 1, 2, 3, 4, 6
	tokens := []string{"<unk>", "<s>", "<|im_end|>", "<|im_start|>", "<tool_response>", "▁", call, answer}
	kinds := []int32{unknown, control, control, control, userDefined, normal, normal, normal}
	const end, resultToken, callToken, answerToken = 2, 4, 6, 7
	for b := range 256 {
		tokens, kinds = append(tokens, fmt.Sprintf("<0x%02X>", b)), append(kinds, byteToken)
	}
	embedding, output := make([]float32, width*len(tokens)), make([]float32, width*len(tokens))
	for i := range tokens {
		embedding[i*width+map[int]int{resultToken: result, callToken: spoken, answerToken: spoken}[i]] = 1
	}
	output[callToken*width+ordinary], output[answerToken*width+resultSeen], output[end*width+spoken] = 20, 20_000, 1e6
	zero, value, onward := make([]float32, width*width), make([]float32, width*width), make([]float32, width*width)
	value[result], onward[resultSeen*width] = 1, 100
	ones := slices.Repeat([]float32{1}, width)

	var g gguf
	g.set("general.architecture", "llama")
	g.set("llama.context_length", uint32(1<<17))
	g.set("llama.embedding_length", uint32(width))
	g.set("llama.feed_forward_length", uint32(width))
	g.set("llama.block_count", uint32(1))
	g.set("llama.attention.head_count", uint32(1))
	g.set("llama.attention.layer_norm_rms_epsilon", float32(1e-6))
	g.set("tokenizer.ggml.model", "llama")
	g.set("tokenizer.ggml.tokens", tokens)
	g.set("tokenizer.ggml.token_type", kinds)
	g.set("tokenizer.ggml.eos_token_id", uint32(end))
	g.set("tokenizer.chat_template", chatTemplate)
	for name, weights := range map[string][]float32{
		"token_embd": embedding, "output_norm": ones, "output": output,
		"blk.0.attn_norm": ones, "blk.0.attn_q": zero, "blk.0.attn_k": zero, "blk.0.attn_v": value, "blk.0.attn_output": onward,
		"blk.0.ffn_norm": ones, "blk.0.ffn_gate": zero, "blk.0.ffn_up": zero, "blk.0.ffn_down": zero,
	} {
		g.tensor(name+".weight", width, weights)
	}
	path := filepath.Join(t.TempDir(), "tiny.gguf")
	must(t, os.WriteFile(path, g.file(), 0o600))
	return path
}

// gguf builds a file of version 3, with tensors of 32-bit floats.
type gguf struct {
	keys, tensors      uint64
	meta, infos, datas bytes.Buffer
}

func put(to *bytes.Buffer, values ...any) {
	for _, v := range values {
		if text, ok := v.(string); ok {
			put(to, uint64(len(text)), []byte(text))
		} else if err := binary.Write(to, binary.LittleEndian, v); err != nil {
			panic(err)
		}
	}
}

func (g *gguf) set(key string, value any) {
	const typeUint32, typeInt32, typeFloat32, typeString, typeArray uint32 = 4, 5, 6, 8, 9
	g.keys++
	switch v := value.(type) {
	case uint32:
		put(&g.meta, key, typeUint32, v)
	case float32:
		put(&g.meta, key, typeFloat32, v)
	case string:
		put(&g.meta, key, typeString, v)
	case []int32:
		put(&g.meta, key, typeArray, typeInt32, uint64(len(v)), v)
	case []string:
		put(&g.meta, key, typeArray, typeString, uint64(len(v)))
		for _, text := range v {
			put(&g.meta, text)
		}
	}
}

// tensor takes rows whose size keeps the data aligned.
func (g *gguf) tensor(name string, width int, weights []float32) {
	shape := []uint64{uint64(width)}
	if len(weights) > width {
		shape = append(shape, uint64(len(weights)/width))
	}
	g.tensors++
	put(&g.infos, name, uint32(len(shape)), shape, uint32(0), uint64(g.datas.Len()))
	put(&g.datas, weights)
}

func (g *gguf) file() []byte {
	const alignment = 32
	var out bytes.Buffer
	put(&out, []byte("GGUF"), uint32(3), g.tensors, g.keys, g.meta.Bytes(), g.infos.Bytes())
	put(&out, make([]byte, -out.Len()&(alignment-1)), g.datas.Bytes())
	return out.Bytes()
}
