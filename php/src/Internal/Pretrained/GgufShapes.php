<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained;

use Talario\Exception\FileException;
use Talario\Internal\Support\Show;

/**
 * Checks the matrices that a GGUF header lists against the model's sizes, before gigabytes of them are read.
 *
 * @internal
 */
final class GgufShapes
{
    /**
     * @param array<string, list<int>> $shapes
     * @param array<string, ?string> $formats
     */
    public function __construct(
        private readonly array $shapes,
        private readonly array $formats,
    ) {}

    public function expect(Config $model): void
    {
        [$width, $inner] = [$model->size('hidden_size'), $model->size('intermediate_size')];
        $queries = $model->size('head_dim') * $model->size('num_attention_heads');
        $keys = $model->size('head_dim') * $model->size('num_key_value_heads');
        $block = [
            'attn_q' => [$queries, $width],
            'attn_k' => [$keys, $width],
            'attn_v' => [$keys, $width],
            'attn_output' => [$width, $queries],
            'ffn_gate' => [$inner, $width],
            'ffn_up' => [$inner, $width],
            'ffn_down' => [$width, $inner],
        ];
        $tables = array_intersect(['token_embd.weight', 'output.weight'], array_keys($this->shapes));
        foreach ($tables === [] ? ['token_embd.weight'] : $tables as $name) {
            $this->expectMatrix($name, [$model->size('vocab_size'), $width]);
        }
        for ($layer = 0; $layer < $model->size('num_hidden_layers'); $layer++) {
            foreach ($block as $part => $shape) {
                $this->expectMatrix("blk.{$layer}.{$part}.weight", $shape);
            }
        }
        foreach (array_keys($this->shapes) as $name) {
            if (str_starts_with("{$name}", "blk.{$layer}.")) {
                throw new FileException("the tensor '{$name}' is not supported, as the block_count is {$layer}");
            }
        }
    }

    /** @param list<int> $wanted */
    private function expectMatrix(string $name, array $wanted): void
    {
        $shape = $this->shapes[$name] ?? throw new FileException("the weights have no tensor '{$name}'");
        if ($shape !== $wanted) {
            [$type, $given, $asked] = [$this->formats[$name] ?? 'floats', Show::value($shape), Show::value($wanted)];
            throw new FileException(
                "the tensor '{$name}' is {$type} of shape {$given}, and the metadata asks for {$asked}",
            );
        }
    }
}
