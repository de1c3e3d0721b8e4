<?php

declare(strict_types=1);

namespace Talario\Internal\Loading;

use Generator;
use Override;
use Talario\DType;
use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\Internal\Data\Fingerprint;
use Talario\Internal\Data\Splitter;
use Talario\Internal\Handle;
use Talario\Internal\Images;
use Talario\Tensor;

/**
 * Labelled image files. Worker threads decode and transform the next batches while the script uses this one.
 *
 * @internal
 */
final class ImageSamples extends Samples
{
    /** So many images for each worker keep it busy when batches are small. */
    private const AHEAD_PER_WORKER = 4;

    /**
     * @param Tensor $labels int64 on the CPU
     * @param list<string> $classes what each label stands for
     */
    public function __construct(
        public readonly FileList $files,
        public readonly Tensor $labels,
        public readonly array $classes,
        public readonly TransformChain $transforms,
    ) {}

    /**
     * With each label as its class's position in another folder's list.
     *
     * @param list<string> $classes
     */
    public function numberedAs(array $classes, string $subject): self
    {
        [$known, $numbers] = [array_flip($classes), []];
        foreach ($this->classes as $label => $class) {
            if (!array_key_exists($class, $known) && $this->labels->eq($label)->any()->item()) {
                throw new ArgumentException("{$subject} has the class '{$class}', which the training set lacks");
            }
            $numbers[] = $known[$class] ?? -1;
        }
        $labels = Tensor::from($numbers, DType::Int64, 'cpu')->indexSelect(0, $this->labels);
        return new self($this->files, $labels, $classes, $this->transforms);
    }

    #[Override]
    public function count(): int
    {
        return count($this->files);
    }

    /** @return array{Tensor, int} */
    #[Override]
    public function sample(int $index): array
    {
        $seed = $this->isRandom() ? Splitter::randomSeed() : 0;
        $image = Images::read($this->files->path($index), $this->transforms->json, $seed);
        return [$image->to(Engine::defaultDevice()), Indices::some($this->labels, $index, 1)[0]];
    }

    #[Override]
    public function isRandom(): bool
    {
        return $this->transforms->isRandom;
    }

    #[Override]
    public function fingerprint(): array
    {
        return [
            'samples' => count($this) . ' images ' . $this->files->fingerprint(),
            'labels' => Fingerprint::ofValue([$this->labels, $this->classes]),
            'transforms' => hash('xxh128', $this->transforms->json),
        ];
    }

    #[Override]
    public function batches(Epoch $epoch, Generator $spans): Generator
    {
        $queue = Images::queue($this->transforms->json, $epoch->workers);
        $labels = $this->labels->indexSelect(0, $epoch->indices);
        /** @var array<int, int> $started The length of each batch in the queue, by its start. */
        $started = [];
        $enough = self::AHEAD_PER_WORKER * $epoch->workers;
        foreach ($spans as [$start, $length]) {
            foreach (Indices::some($epoch->indices, $start, $length) as $at => $index) {
                Images::push($this->files->path($index), $queue, $epoch->seed->at($start + $at));
            }
            $started[$start] = $length;
            $oldest = (int) array_key_first($started);
            // While the script uses a batch, the workers have two more.
            if (count($started) > 2 && (array_sum($started) - $started[$oldest]) >= $enough) {
                yield self::take($queue, $epoch, $labels, $oldest, $started[$oldest]);
                unset($started[$oldest]);
            }
        }
        foreach ($started as $start => $length) {
            yield self::take($queue, $epoch, $labels, $start, $length);
        }
    }

    /** @param Tensor $labels of each place in the epoch */
    private static function take(Handle $queue, Epoch $epoch, Tensor $labels, int $start, int $length): mixed
    {
        if ($epoch->collate === null) {
            return [Images::take($queue, $length), $labels->narrow(0, $start, $length)->to(Engine::defaultDevice())];
        }
        $sample = static fn(int $label): array => [Images::take($queue, 1)->squeeze(0), $label];
        return $epoch->seed->collate(
            $epoch->collate,
            $start,
            array_map($sample, Indices::some($labels, $start, $length)),
        );
    }
}
