<?php

declare(strict_types=1);

namespace Talario\Tests\Pretrained;

use Random\Engine\Xoshiro256StarStar;
use Random\Randomizer;
use Talario\DType;
use Talario\Tensor;

/**
 * Writes a tiny seeded model as GGUF. A test may change its keys and its tensors first.
 *
 * @mago-expect lint:cyclomatic-complexity,kan-defect It has every architecture, vocabulary and type.
 */
final class SeededGguf
{
    /** ggml's number for each type, the weights and bytes of a block, and the scales in a block by their offsets. */
    private const TYPES = [
        'F32' => [0],
        'F16' => [1],
        'BF16' => [30],
        'Q4_0' => [2, 32, 18, [0 => 0.2]],
        'Q4_1' => [3, 32, 20, [0 => 0.2, 2 => -1.5]],
        'Q5_0' => [6, 32, 22, [0 => 0.1]],
        'Q5_1' => [7, 32, 24, [0 => 0.1, 2 => -1.55]],
        'Q8_0' => [8, 32, 34, [0 => 0.013]],
        'Q4_K' => [12, 256, 144, [0 => 0.004, 2 => 0.03]],
        'Q5_K' => [13, 256, 176, [0 => 0.002, 2 => 0.031]],
        'Q6_K' => [14, 256, 210, [208 => 0.0007]],
        'Q2_K' => [10, 256, 84, []],
    ];

    // @mago-format-ignore-next
    /** They cross the places where one way of splitting words cuts and another does not. */
    private const MERGES = [
        't h', 'th e', 'Ġ the', 'a t', 'c at', 'Ġ Ġ', 'Ġ c', '1 2', '12 3', '3 4', "' s", "' S", 'Ċ Ċ', '. Ċ', '( a', 'a B',
        'Ġ 1', 'Ċ /', 'Ã ©',
    ];

    /** Runs of spaces tie, as they do in Llama's own. */
    private const PIECES = [
        '▁▁' => -9,
        '▁▁▁' => -9,
        '▁▁▁▁' => -9,
        'at' => -1,
        '▁c' => -3,
        'cat' => -2,
        '▁cat' => -4,
        'he' => -5,
        'th' => -5,
    ];

    public array $keys;

    /** By name, each a type and a shape. */
    public array $tensors = [];

    /**
     * @param string $vocabulary `spm`, or a value of tokenizer.ggml.pre
     * @param list<string> $types those of the matrices, in turn
     */
    public function __construct(
        string $architecture,
        string $vocabulary,
        array $types = ['F32'],
        int $width = 32,
        array $settings = [],
    ) {
        $settings += [
            'block_count' => 2,
            'context_length' => 256,
            'embedding_length' => $width,
            'feed_forward_length' => 2 * $width,
            'attention.head_count' => 4,
            'attention.head_count_kv' => 2,
            'attention.layer_norm_rms_epsilon' => 1e-5,
            'rope.freq_base' => 300.0,
        ];
        $this->keys = ['general.architecture' => $architecture, ...self::vocabulary($vocabulary)];
        foreach ($settings as $key => $value) {
            $this->keys["{$architecture}.{$key}"] = $value;
        }
        $head = $settings['attention.key_length'] ?? intdiv($width, 4);
        $shapes = [
            'token_embd.weight' => [count($this->keys['tokenizer.ggml.tokens']), $width],
            'output_norm.weight' => [$width],
        ];
        foreach (range(0, $settings['block_count'] - 1) as $layer) {
            foreach (self::block($architecture, $width, $head) as $name => $shape) {
                $shapes["blk.{$layer}.{$name}"] = $shape;
            }
        }
        $matrices = 0;
        foreach ($shapes as $name => $shape) {
            $this->tensors[$name] = [count($shape) === 1 ? 'F32' : $types[$matrices++ % count($types)], $shape];
        }
    }

    /** The models that llama.cpp's results are recorded for. */
    public static function models(): array
    {
        $heads = ['attention.key_length' => 16, 'attention.value_length' => 16];
        $scaled = ['rope.scaling.type' => 'linear', 'rope.scaling.factor' => 8.0];
        $local = ['attention.sliding_window' => 5, 'rope.freq_base_swa' => 20.0];
        $models = [
            'llama' => new self('llama', 'spm'),
            'llama3' => new self('llama', 'llama-bpe', ['F16']),
            'mistral' => new self('llama', 'tekken', ['BF16'], settings: $heads + $scaled),
            'qwen2' => new self('qwen2', 'qwen2'),
            'qwen3' => new self('qwen3', 'qwen2', settings: $heads),
            'gemma3' => new self('gemma3', 'spm', settings: ['block_count' => 7] + $heads + $scaled + $local),
            'small blocks' => new self('llama', 'smollm', ['Q8_0', 'Q4_0', 'Q4_1', 'Q5_0', 'Q5_1'], 64),
            'large blocks' => new self('qwen3', 'gpt-2', ['Q6_K', 'Q4_K', 'Q5_K'], 256, ['block_count' => 1]),
        ];
        $models['llama3']->tensors['rope_freqs.weight'] = ['F32', [4]];
        $models['gemma3']->keys['tokenizer.ggml.add_space_prefix'] = false;
        foreach (['llama', 'mistral', 'qwen2', 'small blocks'] as $untied) {
            $models[$untied]->tensors['output.weight'] = $models[$untied]->tensors['token_embd.weight'];
        }
        return $models;
    }

    public function write(string $path): string
    {
        [$header, $data] = ['GGUF' . pack('VPP', 3, count($this->tensors), count($this->keys)), ''];
        foreach ($this->keys as $key => $value) {
            $header .= self::encode($key) . pack('V', self::kind($value)) . self::encode($value);
        }
        $padded = static fn(string $bytes): string => $bytes . str_repeat("\0", -strlen($bytes) & 31);
        foreach ($this->tensors as $name => [$type, $shape]) {
            $header .= self::encode($name) . pack('VP*', count($shape), ...array_reverse($shape));
            $header .= pack('VP', self::TYPES[$type][0], strlen($data));
            $data .= $padded(self::elements($name, $type, $shape));
        }
        is_dir(dirname($path)) || mkdir(dirname($path), recursive: true);
        file_put_contents($path, $padded($header) . $data);
        return $path;
    }

    private static function block(string $architecture, int $width, int $head): array
    {
        $headNorms = ['attn_q_norm.weight' => [$head], 'attn_k_norm.weight' => [$head]];
        return [
            'attn_norm.weight' => [$width],
            'attn_q.weight' => [4 * $head, $width],
            'attn_k.weight' => [2 * $head, $width],
            'attn_v.weight' => [2 * $head, $width],
            'attn_output.weight' => [$width, 4 * $head],
            'ffn_norm.weight' => [$width],
            'ffn_gate.weight' => [2 * $width, $width],
            'ffn_up.weight' => [2 * $width, $width],
            'ffn_down.weight' => [$width, 2 * $width],
            ...match ($architecture) {
                'qwen2' => ['attn_q.bias' => [4 * $head], 'attn_k.bias' => [2 * $head], 'attn_v.bias' => [2 * $head]],
                'qwen3' => $headNorms,
                'gemma3' => $headNorms + ['post_attention_norm.weight' => [$width], 'post_ffw_norm.weight' => [$width]],
                default => [],
            },
        ];
    }

    private static function vocabulary(string $kind): array
    {
        $types = ['<unk>' => 2, '<s>' => 3, '</s>' => 3, '<|im_end|>' => 3, '<think>' => 4];
        if ($kind === 'spm') {
            $types += array_fill_keys(array_map(static fn($byte) => sprintf('<0x%02X>', $byte), range(0, 255)), 6);
            $types += array_fill_keys(['▁', ...range('a', 'z'), ...array_keys(self::PIECES)], 1);
            $scores = array_map(static fn($piece) => (float) (self::PIECES[$piece] ?? 0), array_keys($types));
            $own = ['model' => 'llama', 'scores' => [...$scores, 0.0]];
        } else {
            // A byte-level vocabulary has a printable character for each byte.
            $codes = [...range(33, 126), ...range(161, 172), ...range(174, 323)];
            $types += array_fill_keys(array_map(static fn($code) => json_decode(sprintf(
                '"\u%04x"',
                $code,
            )), $codes), 1);
            $types += array_fill_keys([...str_replace(' ', '', self::MERGES), 'Ġdog'], 1);
            $own = ['model' => 'gpt2', 'pre' => $kind, 'merges' => self::MERGES];
        }
        $types['[PAD]1'] = 5;
        $own += ['tokens' => array_map(strval(...), array_keys($types)), 'token_type' => array_values($types)];
        $own += ['bos_token_id' => 1, 'eos_token_id' => 2];
        return array_combine(array_map(static fn($key) => "tokenizer.ggml.{$key}", array_keys($own)), $own);
    }

    /** A matrix keeps the scale of its input, and a vector lies around 1. */
    private static function elements(string $name, string $type, array $shape): string
    {
        [$random, $count] = [new Randomizer(new Xoshiro256StarStar(crc32($name))), array_product($shape)];
        $spread = count($shape) === 1 ? 0.3 : $shape[1] ** (-0.5);
        $bytes = static fn(array|float $values, DType $dtype) => Tensor::from($values, device: 'cpu')->to(
            $dtype,
        )->toBytes();
        $dtype = ['F32' => DType::Float32, 'F16' => DType::Float16, 'BF16' => DType::BFloat16][$type] ?? null;
        if ($dtype !== null) {
            $draw = static fn() => (count($shape) === 1 ? 1 : 0) + (($spread * $random->getInt(-1700, 1700)) / 1000);
            return $bytes(array_map($draw, range(1, $count)), $dtype);
        }
        [, $weights, $size, $scales] = self::TYPES[$type];
        $blocks = str_split($random->getBytes(intdiv($count, $weights) * $size), $size);
        foreach ($scales as $offset => $scale) {
            $blocks = substr_replace($blocks, $bytes($spread * $scale, DType::Float16), $offset, 2);
        }
        return implode('', $blocks);
    }

    private static function kind(mixed $value): int
    {
        return ['int' => 4, 'float' => 6, 'bool' => 7, 'string' => 8, 'array' => 9][get_debug_type($value)];
    }

    private static function encode(mixed $value): string
    {
        return match (get_debug_type($value)) {
            'int' => pack('V', $value),
            'float' => pack('g', $value),
            'bool' => chr((int) $value),
            'string' => pack('P', strlen($value)) . $value,
            'array' => pack('VP', is_int($value[0]) ? 5 : self::kind($value[0]), count($value))
                . implode('', array_map(self::encode(...), $value)),
        };
    }
}
