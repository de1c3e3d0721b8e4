<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Lora;

use Talario\Exception\ArgumentException;
use Talario\Internal\Modules\Weights;
use Talario\Internal\Pretrained\Text\Texts;
use Talario\Internal\Support\Check;
use Talario\NN\Module;

/**
 * A model's LoRA weights. They are all that fine-tuning trains, and all that a checkpoint holds.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity Each setting is optional.
 */
final class Adapter extends Module
{
    /** @param array<string, LowRank> $updates by the names of their layers */
    public function __construct(
        public readonly LoraConfig $config,
        public readonly array $updates,
    ) {}

    /**
     * One that changes nothing yet, initialised as PEFT does.
     *
     * @param ?array<array-key, mixed> $targets by default, every linear layer of the blocks
     */
    public static function create(BaseModel $base, ?int $rank, ?float $alpha, ?float $dropout, ?array $targets): self
    {
        [$rank, $dropout] = [$rank ?? 8, $dropout ?? 0.0];
        Check::between('fineTune', 1, $base->model->spec->width, ['loraRank' => $rank]);
        Check::between('fineTune', 0, Check::MAX_SIZE, ['loraAlpha' => $alpha ??= 2.0 * $rank]);
        Check::between('fineTune', 0, 1, ['loraDropout' => $dropout]);
        $config = LoraConfig::of($base->name, $rank, $alpha, $dropout, self::targets($base, $targets));
        $updates = [];
        foreach (array_filter($base->layers, $config->targets(...), ARRAY_FILTER_USE_KEY) as $name => $layer) {
            [$a, $b] = [
                Weights::create([$rank, $layer->inFeatures], null),
                Weights::create([$layer->outFeatures, $rank], null),
            ];
            Weights::uniform($layer->inFeatures, $a);
            $updates[$name] = new LowRank($a, $b, $config->scale($name), $dropout);
        }
        return new self($config, $updates);
    }

    /**
     * A copy to train further. The settings that are given must be its own.
     *
     * @param ?array<array-key, mixed> $targets
     */
    public function continued(BaseModel $base, ?int $rank, ?float $alpha, ?float $dropout, ?array $targets): self
    {
        $wanted = $targets === null ? $this->config : LoraConfig::of('', 1, 1.0, 0.0, self::targets($base, $targets));
        foreach (array_keys($base->layers) as $name) {
            $isAdapted = array_key_exists($name, $this->updates);
            $other = match (true) {
                $isAdapted !== $wanted->targets($name) => 'targetModules',
                $isAdapted && $rank !== null && $rank !== $this->config->rank($name) => 'loraRank',
                $isAdapted && $alpha !== null && $alpha !== $this->config->alpha($name) => 'loraAlpha',
                $dropout !== null && $dropout !== $this->config->dropout => 'loraDropout',
                default => null,
            };
            if ($other !== null) {
                throw new ArgumentException(
                    "fineTune: the model's adapter has another {$other}; leave that out to train it further, or load "
                    . 'the model without it',
                );
            }
        }
        return $this->deepCopy()->requiresGrad_();
    }

    /**
     * @param ?array<array-key, mixed> $targets
     * @return list<string>
     */
    private static function targets(BaseModel $base, ?array $targets): array
    {
        $names = array_keys($base->layers);
        $kinds = array_values(array_unique(preg_replace('/^.*\./', '', $names) ?? []));
        $targets = array_values(Texts::expect($targets ?? $kinds, 'target module'));
        foreach ($targets === [] ? [''] : $targets as $target) {
            if (preg_grep('/(^|\.)' . preg_quote($target, '/') . '$/D', $names) === []) {
                throw new ArgumentException(
                    "fineTune: the model has no layer '{$target}'; targetModules may have " . implode(', ', $kinds),
                );
            }
        }
        return $targets;
    }
}
