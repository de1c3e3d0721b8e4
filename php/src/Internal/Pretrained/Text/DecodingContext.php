<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use Talario\DType;
use Talario\Engine;
use Talario\Internal\Handle;
use Talario\Internal\Native;
use Talario\NN\Functional as F;
use Talario\Precision;
use Talario\Tensor;

/**
 * A language model at work on some sequences: the prompts of a batch, or the beams of a search.
 *
 * A table lists each sequence's slots in the cache. So sequences share a common prefix, and reordering beams copies no
 * keys. A step is recorded once, as a graph, and then replayed. The graph and the first sequence's keys outlive a
 * call, so the next turn of a chat reads only what is new. After an error it must not be used again.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity The table, the cache and the graph must change together.
 */
final class DecodingContext
{
    /** A prompt is read this many tokens at a time, which bounds the memory that it takes. */
    private const CHUNK = 512;

    private readonly string $device;
    private readonly Precision $precision;
    private readonly KeyValueCache $cache;

    /** @var list<int> The tokens whose slots are their positions: the first prompt, and a lone sequence's new tokens. */
    private array $prefix = [];

    private int $usedSlots = 0;

    /** @var list<int> Of each sequence. */
    private array $lengths = [0];

    /** The slots, of shape [sequences, positions]. */
    private Tensor $table;

    /** @var ?array{graph: Handle, input: Tensor, logits: Tensor} */
    private ?array $captured = null;

    /** @param ?EncoderOutput $source what a decoder with cross-attention attends to */
    public function __construct(
        private readonly TransformerModel $model,
        private readonly ?EncoderOutput $source = null,
    ) {
        [$this->device, $this->precision] = [$model->device(), Engine::precision()];
        $this->cache = new KeyValueCache($model->spec, $this->device);
        $this->table = Tensor::zeros([0, 0], DType::Int64, $this->device);
    }

    /** Whether what it keeps is what this model would compute now. */
    public function suits(TransformerModel $model, ?EncoderOutput $source): bool
    {
        return $model === $this->model && $source === $this->source && Engine::precision() === $this->precision;
    }

    /**
     * Starts a sequence for each prompt, in place of the earlier ones.
     *
     * @param non-empty-list<list<int>> $prompts each of one token or more
     * @return Tensor the logits of each one's next token
     */
    public function start(array $prompts): Tensor
    {
        $kept = self::common($this->prefix, $prompts[0]);
        [$this->prefix, $this->usedSlots] = [$prompts[0], $kept];
        $this->lengths = array_map(count(...), $prompts);
        [$rows, $logits, $width] = [[], [], KeyValueCache::grown($this->table->size(1), max([0, ...$this->lengths]))];
        foreach ($prompts as $at => $prompt) {
            $shared = $at === 0 ? $kept : self::common($this->prefix, $prompt);
            $first = $this->takeSlots(count($prompt) - $shared);
            $positions = Tensor::arange($width, device: $this->device);
            $rows[] = $positions->where($positions->lt($shared), $positions->add($first - $shared));
            $logits[] = Engine::noGrad(fn(): Tensor => $this->read($prompt, $shared, $first, $rows[$at]));
        }
        $this->setTable(Tensor::stack($rows));
        return Tensor::cat($logits);
    }

    /**
     * Adds a token to each sequence.
     *
     * @param list<int> $ids one or more
     * @param list<int> $parents for each token, the sequence that it continues. The other sequences end.
     * @return Tensor the logits of each one's next token, which the next step overwrites
     */
    public function step(array $ids, array $parents): Tensor
    {
        $positions = array_map(fn(int $parent): int => $this->lengths[$parent], $parents);
        if ($parents !== array_keys($this->lengths)) {
            $this->setTable($this->table->indexSelect(0, Tensor::from($parents, device: $this->device)));
        }
        $this->lengths = array_map(static fn(int $position): int => $position + 1, $positions);
        $width = $this->table->size(1);
        if (in_array($width, $positions, true)) {
            $this->setTable(F::pad($this->table, [0, KeyValueCache::grown($width, $width + 1) - $width]));
        }
        $first = $this->takeSlots(count($ids));
        if ($first === count($this->prefix) && count($ids) === 1) {
            $this->prefix[] = $ids[0];
        }
        $slots = range($first, $first + count($ids) - 1);
        return $this->run(Tensor::from([$ids, $positions, $slots], device: $this->device));
    }

    /**
     * How many of a prompt's tokens need not be read again. Its last one must be, for its logits.
     *
     * @param list<int> $known
     * @param list<int> $prompt
     */
    private static function common(array $known, array $prompt): int
    {
        return array_key_first(array_diff_assoc($prompt, $known)) ?? (count($prompt) - 1);
    }

    /** The first of so many new slots. */
    private function takeSlots(int $count): int
    {
        $this->captured = $this->cache->reserve($this->usedSlots + $count) ? null : $this->captured;
        $this->usedSlots += $count;
        return $this->usedSlots - $count;
    }

    private function setTable(Tensor $table): void
    {
        if ($table->shape() === $this->table->shape()) {
            $this->table->copy_($table);
        } else {
            [$this->table, $this->captured] = [$table, null];
        }
    }

    /**
     * Reads a prompt from position `$from` on, into the slots from `$slot` on, and gives the logits that follow it.
     *
     * @param list<int> $prompt
     */
    private function read(array $prompt, int $from, int $slot, Tensor $slots): Tensor
    {
        do {
            $ids = array_slice($prompt, $from, self::CHUNK);
            $end = $from + count($ids);
            $positions = Tensor::arange($from, $end, device: $this->device);
            $pass = new PromptPass($this->cache, $positions, $slot, $from === 0 ? null : $slots->narrow(0, 0, $end));
            $vectors = $this->model->advance(Tensor::from([$ids], device: $this->device), $pass, $this->source);
            [$from, $slot] = [$end, $slot + count($ids)];
        } while ($from < count($prompt));
        return $this->model->logits($vectors->narrow(0, count($ids) - 1, 1));
    }

    /** @param Tensor $input a row of ids, one of positions and one of slots */
    private function run(Tensor $input): Tensor
    {
        if ($this->captured !== null) {
            $this->captured['input']->copy_($input);
            Native::replay($this->captured['graph']);
            return $this->captured['logits'];
        }
        // Growing the cache must not be part of the graph.
        for ($layer = 0; $layer < $this->model->spec->layers; $layer++) {
            $this->cache->layer($layer);
        }
        $logits = $input;
        $graph = Native::capture(function () use ($input, &$logits): void {
            $logits = Engine::noGrad(fn(): Tensor => $this->forward($input[0], $input[1], $input[2]));
        }, $this->device);
        $this->captured = $graph === null ? null : ['graph' => $graph, 'input' => $input, 'logits' => $logits];
        return $logits;
    }

    private function forward(Tensor $ids, Tensor $positions, Tensor $slots): Tensor
    {
        $isOlder = Tensor::arange($this->table->size(1), device: $this->device)->ne($positions->unsqueeze(1));
        $this->table->copy_($this->table->where($isOlder, $slots->unsqueeze(1)));
        $pass = new TokenPass($this->cache, $positions, $this->table);
        return $this->model->logits($this->model->advance($ids->unsqueeze(0), $pass, $this->source));
    }
}
