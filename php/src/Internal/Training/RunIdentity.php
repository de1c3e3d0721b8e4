<?php

declare(strict_types=1);

namespace Talario\Internal\Training;

use Talario\Engine;
use Talario\Internal\Digest;
use Talario\Internal\Support\Unchanged;
use Talario\NN\Module;

/**
 * Checks that a run is the one in a checkpoint: the same data, batching and early stopping, and the same settings of
 * its layers, loss and optimizer.
 *
 * @internal
 */
final class RunIdentity
{
    /** @var array<string, mixed> */
    private readonly array $data;

    /**
     * @var array<string, null|bool|int|float|string> The settings when the run began. A value that changes during the
     *     run, such as a counter, is no setting: it becomes null, and is not compared.
     */
    private array $settings;

    /** @var array<string, null> The names of the frozen tensors' hashes, which may depend on the seed. */
    private readonly array $drawn;

    /** A hash of the generator's state when the run began. */
    private readonly string $seed;

    /** @param array<string, Module> $modules those whose weights the checkpoint holds */
    public function __construct(
        private readonly array $modules,
        private readonly Criterion $criterion,
        private readonly OptimizerStep $step,
        private readonly RunConfig $config,
        private readonly ?EarlyStopper $stopper,
    ) {
        $settings = new RunSettings($modules, $criterion, $step);
        [$this->data, $this->settings] = [$config->setup(), $settings->values + $settings->untrained];
        $this->drawn = array_fill_keys(array_keys($settings->untrained), null);
        $this->seed = Digest::tensor(Engine::getRngState());
    }

    /** @return array<string, mixed> a checkpoint's entries */
    public function export(): array
    {
        $settings = new RunSettings($this->modules, $this->criterion, $this->step);
        $now = $settings->values + $settings->untrained;
        foreach (array_keys($this->settings + $now) as $name) {
            $isSame = ($this->settings[$name] ?? null) === ($now[$name] ?? null);
            $this->settings[$name] = $isSame ? $now[$name] ?? null : null;
        }
        return ['setup' => $this->setup($this->data), 'settings' => $this->settings, 'seed' => $this->seed];
    }

    /** Throws at the first difference. */
    public function expectSame(CheckpointFile $file): void
    {
        // The oldest checkpoints have no settings, and only a sample of the data.
        $isOld = !array_key_exists('settings', $file->entries);
        $data = $isOld ? $this->config->setup(sampled: true) : $this->data;
        Unchanged::check($file->entry('setup'), $this->setup($data), 'setup');
        if ($isOld) {
            return;
        }
        $saved = $file->entry('settings');
        // With another seed, a frozen tensor may differ only because it is random. The checkpoint then restores it.
        $skipped =
            array_filter($saved, is_null(...)) + (($file->entries['seed'] ?? null) === $this->seed ? [] : $this->drawn);
        foreach (array_keys(array_diff_key($this->settings + $saved, $skipped)) as $name) {
            Unchanged::check($saved[$name] ?? 'absent', $this->settings[$name] ?? 'absent', (string) $name);
        }
        /** @var array<string, null> $skipped */
        $this->settings = array_replace($this->settings, $skipped);
    }

    /**
     * @param array<string, mixed> $data
     * @return array<string, mixed>
     */
    private function setup(array $data): array
    {
        return $data + ['earlyStopping' => $this->stopper?->setup()] + $this->step->setup();
    }
}
