<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained;

use Talario\Internal\GgufFile;
use Talario\Internal\Handle;
use Talario\Tensor;

/**
 * A model in a GGUF file, or in the parts of a split one. It stands in for the files that transformers would have, so
 * that the same families read it.
 *
 * @internal
 */
final class GgufModel
{
    /** Each part's tensor name, which is the same in every architecture. */
    private const NAMES = [
        'words' => 'token_embd',
        'attentionNorm' => 'blk.{layer}.attn_norm',
        'query' => 'blk.{layer}.attn_q',
        'key' => 'blk.{layer}.attn_k',
        'value' => 'blk.{layer}.attn_v',
        'queryNorm' => 'blk.{layer}.attn_q_norm',
        'keyNorm' => 'blk.{layer}.attn_k_norm',
        'attentionOutput' => 'blk.{layer}.attn_output',
        'postAttentionNorm' => 'blk.{layer}.post_attention_norm',
        'feedForwardNorm' => 'blk.{layer}.ffn_norm',
        'gate' => 'blk.{layer}.ffn_gate',
        'up' => 'blk.{layer}.ffn_up',
        'down' => 'blk.{layer}.ffn_down',
        'postFeedForwardNorm' => 'blk.{layer}.post_ffw_norm',
        'finalNorm' => 'output_norm',
        'output' => 'output',
    ];

    private const ROTARY_DIVISORS = 'rope_freqs.weight';

    private readonly GgufSettings $settings;

    /** @var non-empty-list<Handle> The first has the metadata. */
    private readonly array $parts;

    /** @var array<string, ?string> */
    private readonly array $formats;

    private ?PublishedTensors $weights = null;

    public function __construct(
        private readonly Location $location,
        string $file,
    ) {
        $first = $location->gguf($file);
        $this->settings = new GgufSettings($first);
        $this->parts = [$first, ...array_map($location->gguf(...), $this->settings->otherParts($file))];
        $this->formats = array_merge(...array_map(GgufFile::formats(...), $this->parts));
    }

    /** The contents of one of transformers' files, or null if the model would have none of this name. */
    public function text(string $file): ?string
    {
        $values = match ($file) {
            'config.json' => $this->settings->model(array_keys($this->formats)),
            'generation_config.json' => $this->settings->generation(),
            'tokenizer_config.json' => $this->settings->chat(),
            default => null,
        };
        return $values === null ? null : json_encode($values, JSON_THROW_ON_ERROR);
    }

    /** @return array{Handle, array<string, string>} the native tokenizer, and the special tokens by role */
    public function tokenizer(): array
    {
        return [GgufFile::tokenizer($this->parts[0]), $this->settings->roles()];
    }

    public function weights(): PublishedTensors
    {
        return $this->weights ??= $this->read();
    }

    /** What Llama 3 divides each of its rotary frequencies by, if the file has that. */
    public function rotaryDivisors(int $headWidth): ?Tensor
    {
        return array_key_exists(self::ROTARY_DIVISORS, $this->formats)
            ? $this
                ->weights()
                ->floats(self::ROTARY_DIVISORS, [intdiv($headWidth, 2)])
                ->float()
            : null;
    }

    /** To be called once the model is built. */
    public function refuseOtherTensors(): void
    {
        $this->weights?->refuseOthers();
    }

    private function read(): PublishedTensors
    {
        $shapes = new GgufShapes(array_merge(...array_map(GgufFile::shapes(...), $this->parts)), $this->formats);
        $shapes->expect(new Config($this->settings->model(array_keys($this->formats)), 'the metadata'));
        return new PublishedTensors(
            array_merge(...array_map($this->location->ggufTensors(...), $this->parts)),
            formats: $this->formats,
            names: self::NAMES,
        );
    }
}
