<?php

declare(strict_types=1);

namespace Talario\Tests;

use Talario\NN\Functional as F;
use Talario\Optim\LRScheduler\LRScheduler;
use Talario\Optim\LRScheduler\ReduceLROnPlateau;
use Talario\Optim\Optimizer;
use Talario\Tensor;

/** One of the cases in fixtures/optim.json, set up as fixtures/optim.py does. */
final class RecordedCase
{
    public readonly Optimizer $optimizer;
    public readonly ?LRScheduler $schedule;
    public readonly array $parameters;
    private readonly array $problem;

    public function __construct(array $case, ?array $parameters = null)
    {
        $problem = self::section('problem')[0];
        $this->problem = array_map(Tensor::from(...), $problem);
        $this->parameters = array_map(
            static fn(array $values) => Tensor::from($values, requiresGrad: true),
            $parameters ?? [$problem['weight'], $problem['bias']],
        );
        [$name, $settings] = $case['optimizer'];
        $this->optimizer = new ("Talario\\Optim\\{$name}")([
            ['params' => [$this->parameters[0]]],
            ['params' => [$this->parameters[1]], 'lr' => 0.03, 'weightDecay' => 0],
        ], ...self::arguments($settings));
        $this->schedule = array_key_exists('schedule', $case) ? $this->schedule(...$case['schedule']) : null;
    }

    /** A data provider. */
    public static function all(string $section): iterable
    {
        foreach (self::section($section) as $case) {
            yield json_encode($case['schedule'] ?? $case['clip'] ?? $case['optimizer']) => [$case];
        }
    }

    public static function camelCase(string $name): string
    {
        return lcfirst(preg_replace_callback('/_(.)/', static fn(array $match) => strtoupper($match[1]), $name));
    }

    public static function arguments(array $settings): array
    {
        $values = array_map(static fn($value) => $value === 'inf' ? INF : $value, $settings);
        return array_combine(array_map(self::camelCase(...), array_keys($settings)), $values);
    }

    /** Returns the loss. */
    public function step(?callable $clip = null): float
    {
        $this->optimizer->zeroGrad();
        $loss = F::mseLoss(F::linear($this->problem['x'], ...$this->parameters)->tanh(), $this->problem['y']);
        $loss->backward();
        $clip === null || $clip($this->parameters);
        $this->optimizer->step();
        $this->schedule instanceof ReduceLROnPlateau ? $this->schedule->step($loss) : $this->schedule?->step();
        return $loss->item();
    }

    public function steps(int $count): array
    {
        return array_map($this->step(...), array_fill(0, $count, null));
    }

    public function values(): array
    {
        return array_map(static fn(Tensor $parameter) => $parameter->toArray(), $this->parameters);
    }

    private function schedule(string $name, array $settings): LRScheduler
    {
        $arguments = match ($name) {
            'LambdaLR' => [[static fn(int $step) => 1 / ($step + 1), static fn(int $step) => 0.9 ** $step]],
            'SequentialLR' => [
                array_map(fn(array $each) => $this->schedule(...$each), $settings['schedulers']),
                $settings['milestones'],
            ],
            default => self::arguments($settings),
        };
        foreach (array_key_exists('last_epoch', $settings) ? $this->optimizer->paramGroups() : [] as $group) {
            $group['initialLr'] = 0.2;
        }
        return new ("Talario\\Optim\\LRScheduler\\{$name}")($this->optimizer, ...$arguments);
    }

    private static function section(string $name): array
    {
        return json_decode(file_get_contents(__DIR__ . '/fixtures/optim.json'), associative: true)[$name];
    }
}
