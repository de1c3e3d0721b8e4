<?php

declare(strict_types=1);

namespace Talario\Pretrained;

use Override;
use Talario\Dataset;
use Talario\Exception\ArgumentException;
use Talario\Exception\ShapeException;
use Talario\Internal\Pretrained\Family;
use Talario\Internal\Pretrained\Quantization;
use Talario\Internal\Pretrained\Repository;
use Talario\Internal\Pretrained\TaskInputs;
use Talario\Internal\Pretrained\Text\Chunker;
use Talario\Internal\Pretrained\Text\Pooling;
use Talario\Internal\Pretrained\Text\Projection;
use Talario\Internal\Pretrained\Text\SentenceConfig;
use Talario\Internal\Pretrained\Text\Similarity;
use Talario\Internal\Pretrained\Text\TextFamily;
use Talario\Internal\Pretrained\Text\Texts;
use Talario\Internal\Pretrained\Text\TransformerModel;
use Talario\Internal\Pretrained\Text\Vocabulary;
use Talario\Internal\Pretrained\TextColumns;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\Show;
use Talario\Internal\Support\TypeCheck;
use Talario\Internal\Tables;
use Talario\Tensor;
use Talario\Transformer;

/**
 * Gives each text a vector, so that texts with similar meanings have similar vectors.
 *
 * @mago-expect lint:cyclomatic-complexity It embeds for three callers: scripts, pipelines and the search index.
 */
final class Embedder implements Transformer
{
    private readonly SentenceConfig $config;
    private readonly Vocabulary $vocabulary;
    private readonly TransformerModel $model;
    private readonly Pooling $pooling;
    private readonly Projection $projection;
    private readonly Similarity $similarity;
    private readonly int $dimensions;

    /** @var array<string, Tensor> The model's tensors by their published names. */
    private readonly array $weights;

    /** @var ?list<string> The columns that `fit()` chose. */
    private ?array $fitted = null;

    /** @param ?list<int|string> $columns */
    private function __construct(
        private readonly Repository $repository,
        private readonly ?array $columns,
    ) {
        $family = Family::find($repository, TextFamily::EMBEDDERS);
        $this->config = new SentenceConfig($repository, 'SentenceTransformer');
        $this->pooling = $this->config->pooling();
        $this->projection = $this->config->projection($family->spec->width * count($this->pooling->modes));
        $width = $this->projection->width;
        $this->dimensions = min($width, $this->config->model->size('truncate_dim', $width));
        $this->similarity = Similarity::of($this->config->model);
        $this->config->model->refuseOthers();
        $this->vocabulary = new Vocabulary($repository, $this->config->lowercase);
        [$loader, $encoder] = [$family->loader(), $family->spec->encoder];
        $stack = $encoder === null ? $loader : $loader->within('encoder');
        $this->model = (new TransformerModel($encoder ?? $family->spec, $stack))->eval();
        $this->weights = $loader->loaded() + $this->projection->weights;
    }

    /**
     * @param ?string $revision a branch, a tag or a commit on the hub
     * @param string|list<int|string>|null $columns those that `transform()` embeds; by default, all text columns
     * @param ?string $quantize 'q8' rounds the matrices to 8 bits as they are read
     */
    public static function load(
        string $repoOrFolder,
        ?string $revision = null,
        string|array|null $columns = null,
        ?string $quantize = null,
    ): self {
        $build = static fn(Repository $files): self => new self($files, $columns === null ? null : (array) $columns);
        return Repository::load($repoOrFolder, $revision, $build, quantization: Quantization::of($quantize));
    }

    /**
     * A row for each text in a list, or a vector for one string. A text past the model's limit is truncated.
     *
     * @param string|iterable<array-key, string> $texts a list. Other keys are refused, as a tensor cannot keep them.
     * @param ?string $prompt goes before each text, as 'query: ' does for some models; by default, the repository's
     */
    public function embed(string|iterable $texts, int $batchSize = 32, ?string $prompt = null): Tensor
    {
        $texts = is_string($texts) ? $texts : TaskInputs::keyed($texts);
        if (!is_string($texts) && !array_is_list($texts)) {
            throw new ArgumentException(
                'embed: the texts have keys, which the rows of a tensor cannot keep; pass array_values($texts), '
                . 'and look a row up in array_keys($texts)',
            );
        }
        if ($texts === []) {
            return Tensor::zeros([0, $this->dimensions]);
        }
        $run = fn(array $batch): Tensor => $this->encode($batch, $prompt ?? $this->config->prompt);
        $rows = Texts::inBatches((array) $texts, $batchSize, $run, $this->model->device());
        return is_string($texts) ? $rows[0] : $rows;
    }

    /**
     * The rows of a corpus that are most similar to a query. The measure is the cosine, unless the model names another.
     *
     * @param string|Tensor $query a text, or its vector
     * @param Tensor $corpus what `embed()` gave for the texts to search
     * @return array<int, float> the similarity by row, the best first
     */
    public function search(string|Tensor $query, Tensor $corpus, int $topK = 10): array
    {
        Check::atLeast('search', 0, ['topK' => $topK]);
        $query = (is_string($query) ? $this->embed($query) : $query)->to($corpus->device());
        if ($corpus->dim() !== 2 || $query->shape() !== [$corpus->size(1)]) {
            [$rows, $one] = [Show::value($corpus->shape()), Show::value($query->shape())];
            throw new ShapeException("search: a corpus of shape {$rows} does not go with a query of shape {$one}");
        }
        [$corpus, $query] = [$corpus->detach()->float(), $query->detach()->float()->unsqueeze(0)];
        [$best, $rows] = $this->similarity->scores($corpus, $query)->topk(min($topK, count($corpus)));
        /** @var array{list<int>, list<float>} $found */
        $found = [$rows->toArray(), $best->toArray()];
        return array_combine($found[0], $found[1]);
    }

    /**
     * @internal How many tokens `embed()` reads.
     * @param list<string> $texts
     */
    public function countTokens(array $texts, ?string $prompt): int
    {
        $limit = $this->config->limit($this->vocabulary, $this->model->spec->maxTokens);
        return $this->vocabulary
            ->batch(substr_replace($texts, $prompt ?? $this->config->prompt, 0, 0), $limit)
            ->count();
    }

    /** @internal */
    public function similarity(): Similarity
    {
        return $this->similarity;
    }

    /** @internal The first of these prompts that the repository has, or else its default one. */
    public function prompt(string ...$names): string
    {
        $prompts = array_map(fn(string $name): string => $this->config
            ->model
            ->part('prompts')
            ->string($name, ''), $names);
        return array_values(array_diff($prompts, ['']))[0] ?? $this->config->prompt;
    }

    /**
     * @internal
     * @return list<array{int, int}> the start and end of passages that cover a text, and that fit after this prompt
     */
    public function chunks(string $text, ?int $maxTokens, string $prompt): array
    {
        $limit = $this->config->limit($this->vocabulary, $this->model->spec->maxTokens);
        $room = $limit - count($this->vocabulary->encode($prompt, true, null));
        Check::atLeast('the embedder', 1, ['its room for tokens after the prompt' => $room]);
        return Chunker::spans($text, $this->vocabulary->tokenize($text), min($room, $maxTokens ?? $room));
    }

    /** Chooses the columns. The model itself is not trained. */
    #[Override]
    public function fit(Dataset $data): static
    {
        $this->fitted = TextColumns::of($data, $this->columns);
        return $this;
    }

    /** Replaces each of its columns by numeric ones, named like `text_0`. A missing text counts as empty. */
    #[Override]
    public function transform(Dataset $data): Dataset
    {
        $columns = $this->fitted ?? throw new ArgumentException('Embedder: it is not fitted; call fit() first');
        $embed = fn(array $texts): Tensor => $this->embed(array_values(Texts::expect($texts)));
        foreach ($columns as $column) {
            $vectors = Tensor::cat([$this->embed([]), ...TextColumns::map($data, $column, $embed)]);
            $names = array_map(static fn(int $at): string => "{$column}_{$at}", range(0, $vectors->size(1) - 1));
            $numbers = Tables::fromMatrix($vectors, $names);
            $data = $data->withFrame(Tables::splice($data->source()->frame(), $column, $numbers));
        }
        return $data;
    }

    #[Override]
    public function toSaved(): array
    {
        $model = $this->repository->toSaved($this->weights);
        return ['model' => $model, 'columns' => $this->columns, 'fitted' => $this->fitted];
    }

    #[Override]
    public static function fromSaved(array $saved): static
    {
        /** @var array{model: array<string, mixed>, columns: ?list<int|string>, fitted: ?list<string>} $saved */
        $saved = TypeCheck::like($saved, ['model' => [], 'columns' => null, 'fitted' => null], 'an embedder');
        $embedder = new self(Repository::fromSaved($saved['model']), $saved['columns']);
        $embedder->fitted = $saved['fitted'];
        return $embedder;
    }

    /** @param array<array-key, mixed> $texts */
    private function encode(array $texts, string $prompt): Tensor
    {
        /** @var list<string> $texts */
        $limit = $this->config->limit($this->vocabulary, $this->model->spec->maxTokens);
        $tokens = $this->vocabulary->batch(substr_replace($texts, $prompt, 0, 0), $limit);
        $skipped = $this->pooling->includesPrompt ? 0 : $this->vocabulary->prefixLength($prompt, $limit);
        $vectors = $this->model->forward($tokens, firstOnly: $this->pooling->modes === ['cls'] && $skipped === 0);
        return $this->projection->forward($this->pooling->forward($vectors, $tokens, $skipped))->narrow(
            1,
            0,
            $this->dimensions,
        );
    }
}
