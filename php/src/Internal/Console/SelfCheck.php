<?php

declare(strict_types=1);

namespace Talario\Internal\Console;

use RuntimeException;
use Talario\Dataset;
use Talario\Engine;
use Talario\Estimators\MLPClassifier;
use Talario\Internal\Persistence\Disk;
use Talario\Pipeline;
use Talario\Transformers\StandardScaler;

/**
 * Trains a tiny network on a device. Each check says what it found, or throws.
 *
 * @internal
 */
final class SelfCheck
{
    /** How far the probabilities of a device that is not exact may be from the CPU's. */
    private const TOLERANCE = 0.02;

    private readonly Dataset $data;

    /** @var array<string, Pipeline> */
    private array $models = [];

    /** The task is XOR, which only a network with a working hidden layer can learn. */
    public function __construct()
    {
        $rows = [];
        foreach ([-3, -2, 2, 3] as $x) {
            foreach ([-3, -2, 2, 3] as $y) {
                $rows[] = ['x' => $x, 'y' => $y, 'agree' => ($x * $y) > 0];
            }
        }
        $this->data = Dataset::fromRows($rows, 'agree');
    }

    public function learns(string $device): string
    {
        $accuracy = $this->model($device)->score($this->data);
        return $accuracy === 1.0
            ? 'trained a small network'
            : throw new RuntimeException("a small network reached an accuracy of {$accuracy}, and not 1");
    }

    public function agreesWithCpu(string $device, bool $isExact): string
    {
        $failures = KernelCheck::failures($device, $isExact);
        if ($failures !== []) {
            throw new RuntimeException("these differ from the CPU's: " . implode(', ', $failures));
        }
        $learned = "ran the kernels and {$this->learns($device)}";
        $gap = $this->gap($this->model($device), $this->model('cpu'));
        return match (true) {
            $gap === 0.0 => "{$learned}, with the same bits as the CPU",
            !$isExact && $gap < self::TOLERANCE => sprintf('%s, within %.1e of the CPU', $learned, $gap),
            default => throw new RuntimeException(sprintf("its results differ from the CPU's by %.1e", $gap)),
        };
    }

    public function savesAndLoads(): string
    {
        $model = $this->model('cpu');
        $folder = sys_get_temp_dir() . '/talario-doctor-' . bin2hex(random_bytes(8));
        Engine::setDefaultDevice('cpu');
        try {
            $model->save($folder);
            return $this->gap(Pipeline::load($folder), $model) === 0.0
                ? 'the loaded model gives the same answers'
                : throw new RuntimeException('the loaded model gives other answers');
        } finally {
            Disk::removeFolder($folder);
        }
    }

    private function model(string $device): Pipeline
    {
        Engine::setDefaultDevice($device);
        $network = new MLPClassifier([16], batchSize: 16, learningRateInit: 0.05, maxIter: 25, randomState: 1);
        return $this->models[$device] ??= (new Pipeline([new StandardScaler()], $network))->fit($this->data);
    }

    private function gap(Pipeline $one, Pipeline $other): float
    {
        $chances = fn(Pipeline $model): array => array_column($model->predictProba($this->data), 'true');
        return max(array_map(static fn(float $a, float $b): float => abs($a - $b), $chances($one), $chances($other)));
    }
}
