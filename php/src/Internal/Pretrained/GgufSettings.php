<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained;

use Talario\Exception\FileException;
use Talario\Internal\GgufFile;
use Talario\Internal\Handle;
use Talario\Internal\Support\Show;

/**
 * A GGUF file's metadata, as the settings that transformers would have. The defaults are llama.cpp's.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity Each optional key is a branch.
 */
final class GgufSettings
{
    /** The `model_type` of each architecture. Mistral and SmolLM are written as `llama`. */
    private const TYPES = ['gemma3' => 'gemma3_text', 'llama' => 'llama', 'qwen2' => 'qwen2', 'qwen3' => 'qwen3'];

    /** The sizes that every architecture has, with their keys in config.json. */
    private const SIZES = [
        'block_count' => 'num_hidden_layers',
        'context_length' => 'max_position_embeddings',
        'embedding_length' => 'hidden_size',
        'feed_forward_length' => 'intermediate_size',
        'attention.head_count' => 'num_attention_heads',
    ];

    /** These tell of training. */
    private const HARMLESS = ['rope.scaling.finetuned', 'rope.scaling.original_context_length', 'tensor_data_layout'];

    /** No key says so, but llama.cpp takes a Gemma 3 of this depth for the largest, which scales attention otherwise. */
    private const GEMMA_27B_LAYERS = 62;

    /** @var array<string, bool|int|float|string> */
    private readonly array $metadata;

    /** @var ?array{size: int, roles: array<string, array{string, int}>, endIds: list<int>} */
    private ?array $vocabulary = null;

    public function __construct(
        private readonly Handle $file,
    ) {
        $this->metadata = GgufFile::metadata($file);
        foreach ($this->metadata as $key => $value) {
            if (is_float($value) && !is_finite($value)) {
                throw new FileException("its {$key} must be a finite number, not " . Show::value($value));
            }
        }
        $this->under('general')->expect(['type' => 'model']);
    }

    /** @return list<string> the names of the files that follow this one, if the model is split */
    public function otherParts(string $file): array
    {
        $split = $this->under('split');
        $count = $split->size('count', 1, least: 0);
        $ending = static fn(int $part): string => sprintf('-%05d-of-%05d.gguf', $part, $count);
        if (
            $count > 1
            && ($count > 99_999 || $split->size('no', 0, least: 0) > 0 || !str_ends_with($file, $ending(1)))
        ) {
            throw new FileException(
                "it is a part of a split model; give the first, whose name must end in {$ending(1)}",
            );
        }
        $name = static fn(int $part): string => substr($file, 0, -strlen($ending(1))) . $ending($part);
        return $count > 1 ? array_map($name, range(2, $count)) : [];
    }

    /**
     * @param list<string> $tensors their names, since no key says whether there are biases
     * @return array<string, mixed> config.json
     */
    public function model(array $tensors): array
    {
        $general = $this->under('general');
        [$type, $own] = [$general->choice('architecture', self::TYPES), $this->under($general->string('architecture'))];
        $sizes = array_combine(self::SIZES, array_map($own->size(...), array_keys(self::SIZES)));
        $heads = $sizes['num_attention_heads'];
        $share = intdiv($sizes['hidden_size'], $heads);
        [$headWidth, $vocabulary] = [$own->size('attention.key_length', $share), $this->vocabulary()['size']];
        $own->expect([
            'attention.causal' => true,
            'attention.value_length' => $headWidth,
            'expert_count' => 0,
            'expert_used_count' => 0,
            'rope.dimension_count' => $headWidth,
            'vocab_size' => $vocabulary,
        ]);
        $isScaled = $own->choice('rope.scaling.type', ['linear' => true, 'none' => false], 'linear');
        $factor = $own->float('rope.scaling.factor', $own->float('rope.scale_linear', 0.0));
        $config = [
            'model_type' => $type,
            'vocab_size' => $vocabulary,
            'head_dim' => $headWidth,
            'num_key_value_heads' => $own->size('attention.head_count_kv', $heads),
            'rms_norm_eps' => $own->float('attention.layer_norm_rms_epsilon'),
            'rope_theta' => $own->float('rope.freq_base', 10_000.0),
            'rope_scaling' => $isScaled && $factor !== 0.0 ? ['rope_type' => 'linear', 'factor' => $factor] : null,
            'attention_bias' => in_array('blk.0.attn_q.bias', $tensors, true),
            'mlp_bias' => in_array('blk.0.ffn_up.bias', $tensors, true) ? true : null,
            'tie_word_embeddings' => true,
            ...$sizes,
            ...($type === 'gemma3_text' ? self::gemma($own, $sizes['num_hidden_layers'], $headWidth, $share) : []),
        ];
        $own->refuseOthers(self::HARMLESS);
        return $config;
    }

    /** @return array<string, mixed> generation_config.json */
    public function generation(): array
    {
        [$sampling, $vocabulary] = [$this->under('general.sampling'), $this->vocabulary()];
        $config = [
            'bos_token_id' => $vocabulary['roles']['bos'][1] ?? null,
            'eos_token_id' => $vocabulary['endIds'],
            'temperature' => $sampling->raw('temp'),
            'top_k' => $sampling->raw('top_k'),
            'top_p' => $sampling->raw('top_p'),
            'min_p' => $sampling->raw('min_p'),
        ];
        $sampling->expect(['mirostat' => 0, 'penalty_repeat' => 1, 'xtc_probability' => 0]);
        $sampling->refuseOthers(['mirostat_eta', 'mirostat_tau', 'penalty_last_n', 'xtc_threshold']);
        return $config;
    }

    /** @return array<string, mixed> tokenizer_config.json, of which only the chat templates are read */
    public function chat(): array
    {
        [$tokenizer, $named] = [$this->under('tokenizer'), $this->under('tokenizer.chat_template')];
        $templates = $tokenizer->has('chat_template')
            ? [['name' => 'default', 'template' => $tokenizer->string('chat_template')]]
            : [];
        foreach ($named->keys() as $name) {
            $templates[] = ['name' => $name, 'template' => $named->string($name)];
        }
        return ['chat_template' => $templates];
    }

    /** @return array<string, string> the special tokens, as a chat template knows them */
    public function roles(): array
    {
        $roles = [];
        foreach ($this->vocabulary()['roles'] as $role => [$text]) {
            $roles["{$role}_token"] = $text;
        }
        return $roles;
    }

    /** @return array<string, mixed> */
    private static function gemma(Config $own, int $layers, int $headWidth, int $share): array
    {
        $window = $own->size('attention.sliding_window', 0, least: 0);
        $every = $own->size('attention.sliding_window_pattern', 6);
        return [
            'sliding_window' => $window === 0 ? null : $window,
            'sliding_window_pattern' => $window === 0 ? 1 : $every,
            'rope_local_base_freq' => $own->float('rope.freq_base_swa', 10_000.0),
            'query_pre_attn_scalar' => $layers === self::GEMMA_27B_LAYERS ? $share : $headWidth,
        ];
    }

    /** @return array{size: int, roles: array<string, array{string, int}>, endIds: list<int>} */
    private function vocabulary(): array
    {
        return $this->vocabulary ??= GgufFile::vocabulary($this->file);
    }

    /** The keys that start with a prefix and a dot, without those. */
    private function under(string $prefix): Config
    {
        $values = [];
        foreach ($this->metadata as $key => $value) {
            if (str_starts_with("{$key}", "{$prefix}.")) {
                $values[substr($key, strlen($prefix) + 1)] = $value;
            }
        }
        return new Config($values, "its {$prefix}.* keys");
    }
}
