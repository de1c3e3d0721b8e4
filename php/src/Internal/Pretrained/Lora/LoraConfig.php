<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Lora;

use Talario\Internal\Pretrained\Config;
use Talario\Internal\Support\Check;

/**
 * PEFT's adapter_config.json: which layers are adapted, and with what rank and scale.
 *
 * @internal
 */
final class LoraConfig
{
    public const FILE = 'adapter_config.json';

    /** Settings that are supported only at these values. So is any that is absent here, when it is null or empty. */
    private const NEUTRAL = [
        'peft_type' => 'LORA',
        'bias' => 'none',
        'lora_bias' => false,
        'use_dora' => false,
        'use_qalora' => false,
    ];

    // @mago-format-ignore-next
    /** They concern the base model's storage, how training began, or a feature that is refused. */
    private const HARMLESS = [
        'auto_mapping', 'ensure_weight_tying', 'eva_config', 'fan_in_fan_out', 'inference_mode', 'megatron_core',
        'qalora_group_size', 'revision', 'runtime_config',
    ];

    /** The others, such as PiSSA, change the base model's weights too. */
    private const INITIALISATIONS = [null, true, false, 'gaussian', 'eva', 'orthogonal'];

    public readonly float $dropout;

    private readonly Config $config;

    public function __construct(
        public readonly string $json,
    ) {
        $config = Config::parse($json, self::FILE);
        $this->config = $config;
        $config->expect(self::NEUTRAL);
        $config->choice('task_type', ['CAUSAL_LM' => true, 'SEQ_2_SEQ_LM' => true], 'CAUSAL_LM');
        if (!in_array($config->raw('init_lora_weights'), self::INITIALISATIONS, true)) {
            throw $config->unsupported(
                'init_lora_weights',
                'convert the adapter to plain LoRA, as PEFT does on saving',
            );
        }
        $this->dropout = $config->float('lora_dropout', 0.0);
        Check::between(self::FILE, 0, 1, ['lora_dropout' => $this->dropout]);
        $read = ['r', 'lora_alpha', 'rank_pattern', 'alpha_pattern', 'use_rslora'];
        $choosing = ['target_modules', 'exclude_modules', 'layers_to_transform', 'layers_pattern'];
        $config->refuseOthers([...$read, ...$choosing, ...self::HARMLESS]);
    }

    /** @param list<string> $targets the names of layers, or their last parts */
    public static function of(string $base, int $rank, float $alpha, float $dropout, array $targets): self
    {
        $settings = [
            'base_model_name_or_path' => $base,
            'task_type' => 'CAUSAL_LM',
            'inference_mode' => true,
            'r' => $rank,
            'lora_alpha' => $alpha,
            'lora_dropout' => $dropout,
            'target_modules' => $targets,
        ];
        $flags = JSON_THROW_ON_ERROR | JSON_PRETTY_PRINT | JSON_UNESCAPED_SLASHES | JSON_INVALID_UTF8_SUBSTITUTE;
        return new self(json_encode(['peft_type' => 'LORA', 'bias' => 'none'] + $settings, $flags) . "\n");
    }

    public function rank(string $layer): int
    {
        $key = $this->patternKey('rank_pattern', $layer);
        return $key === null ? $this->config->size('r', 8) : $this->config->part('rank_pattern')->size($key);
    }

    public function alpha(string $layer): float
    {
        $key = $this->patternKey('alpha_pattern', $layer);
        return $key === null
            ? $this->config->float('lora_alpha', 8.0)
            : $this->config->part('alpha_pattern')->float($key);
    }

    public function scale(string $layer): float
    {
        return (
            $this->alpha($layer) / ($this->config->flag('use_rslora') ? sqrt($this->rank($layer)) : $this->rank($layer))
        );
    }

    /** Whether PEFT adapts the layer of this name. */
    public function targets(string $layer): bool
    {
        $isListed = $this->config->raw('target_modules') === 'all-linear' || $this->lists('target_modules', $layer);
        $numbers = $this->config->ids('layers_to_transform');
        if ($numbers !== [] && !in_array($layer, $this->config->items('target_modules'), true)) {
            [$stacks, $found] = [implode('|', $this->config->each('layers_pattern', '')), []];
            preg_match('~(?:^|\.)(?:' . ($stacks === '' ? '[^.]+' : $stacks) . ')\.(?<number>\d+)\.~', $layer, $found);
            $isListed = $isListed && in_array((int) ($found['number'] ?? -1), $numbers, true);
        }
        return $isListed && !$this->lists('exclude_modules', $layer);
    }

    /** A string is a regular expression for whole names. A list has names, or their last parts. */
    private function lists(string $key, string $layer): bool
    {
        if (is_string($this->config->raw($key))) {
            return preg_match("~^(?:{$this->config->string($key)})$~D", $layer) === 1;
        }
        $isEnd = static fn(string $name): bool => str_ends_with(".{$layer}", ".{$name}");
        return array_filter($this->config->each($key, ''), $isEnd) !== [];
    }

    private function patternKey(string $setting, string $layer): ?string
    {
        $matches = static fn(string $key): bool => preg_match("~^(.*\\.)?({$key})$~D", $layer) === 1;
        return array_values(array_filter($this->config->part($setting)->keys(), $matches))[0] ?? null;
    }
}
