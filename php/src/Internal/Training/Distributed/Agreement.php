<?php

declare(strict_types=1);

namespace Talario\Internal\Training\Distributed;

use Closure;
use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\Internal\Data\Fingerprint;
use Talario\Internal\Support\Extension;
use Talario\Internal\Training\Evaluator;
use Talario\Internal\Training\ExtraParameters;
use Talario\Internal\Training\OptimizerStep;
use Talario\Internal\Training\RunConfig;
use Talario\Internal\Training\RunSettings;
use Talario\NN\Module;
use Talario\Precision;
use Talario\Tensor;

/**
 * Checks that all the processes are in one run. Otherwise each would apply the same gradients to another model.
 *
 * @internal
 */
final class Agreement
{
    private const AT_START =
        'Every process must have the same data and settings, and call World::join() or Engine::manualSeed() before it'
            . ' makes the model or splits the data.';

    public function __construct(
        private readonly Evaluator $evaluator,
        private readonly OptimizerStep $step,
        private readonly RunConfig $config,
    ) {}

    public function expectSameStart(): void
    {
        $config = $this->config;
        $this->expectSame(self::AT_START, fn(): array => [
            'the version' => Extension::VERSION,
            'the precision' => Engine::precision()->value,
            'epochs' => $config->epochs,
            'shards' => $config->shards,
            'checkpointEvery' => $config->checkpoint === null ? 'no checkpoint' : $config->checkpointEvery,
            'earlyStopping' => $config->earlyStopping === null ? null : get_object_vars($config->earlyStopping),
            'metrics' => array_keys($this->evaluator->metrics->modes),
            ...$config->setup(),
            ...$this->step->setup(),
            ...$this->step->clipping(),
            'settings' => (new RunSettings($this->modules(), $this->evaluator->criterion, $this->step))->values,
            ...$this->state(),
            "the optimizer's state" => $this->step->optimizer->stateDict(),
        ]);
    }

    public function expectSameAfterCallback(): void
    {
        $this->expectSame('onEpoch must make the same changes on every process.', $this->state(...));
    }

    /** In fast precision, unlike devices that each take whole steps may differ, and the first one's weights count. */
    public function expectSameEnd(): void
    {
        if (Engine::precision() === Precision::Exact) {
            $this->expectSame(
                'A device is not exact, or some code has changed the model on one process.',
                $this->state(...),
            );
        }
    }

    /**
     * Scalars and tensors at any depth as text, by their paths.
     *
     * @return array<string, string>
     */
    public static function described(mixed $value, string $path = ''): array
    {
        if (!is_array($value)) {
            return [$path => match (true) {
                $value instanceof Tensor => Fingerprint::ofTensor($value),
                is_object($value) => get_debug_type($value),
                default => var_export($value, true),
            }];
        }
        $described = [];
        foreach (array_keys($value) as $key) {
            $described += self::described($value[$key], $path === '' ? (string) $key : "{$path}[{$key}]");
        }
        return $described;
    }

    /**
     * @param array<string, string> $these
     * @param array<string, string> $those
     */
    private static function firstDifference(array $these, array $those): ?string
    {
        return array_key_first(array_diff_assoc($these, $those) + array_diff_key($those, $these));
    }

    /** @param Closure(): array<string, mixed> $facts */
    private function expectSame(string $advice, Closure $facts): void
    {
        $team = $this->config->team;
        if ($team->size === 1) {
            return;
        }
        $own = $team->together(static fn(): array => self::described($facts()));
        $first = $team->from(0, $own);
        $team->together(static function () use ($own, $first, $team, $advice): void {
            $name = self::firstDifference($own, $first);
            if ($name !== null) {
                [$here, $there] = [$own[$name] ?? 'absent', $first[$name] ?? 'absent'];
                throw new ArgumentException(
                    "fit: {$name} is {$here} on process {$team->rank}, but {$there} on process 0. {$advice}",
                );
            }
        });
    }

    /** @return array<string, mixed> */
    private function state(): array
    {
        $parameters = $this->step->optimizer->parameters();
        return [
            'weights' => array_map(static fn(Module $module): array => $module->stateDict(), $this->modules()),
            'requiresGrad' => array_map(static fn(Tensor $tensor): bool => $tensor->requiresGrad(), $parameters),
            "the optimizer's group" => array_column($this->step->optimizer->paramGroups(), 'settings'),
            'the schedule' => $this->step->scheduler?->stateDict(),
        ];
    }

    /** @return array<string, Module> */
    private function modules(): array
    {
        $model = $this->evaluator->model;
        return array_filter(['model' => $model, 'extra' => ExtraParameters::of($this->step->optimizer, $model)]);
    }
}
