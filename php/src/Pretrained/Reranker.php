<?php

declare(strict_types=1);

namespace Talario\Pretrained;

use Talario\Internal\Pretrained\Activation;
use Talario\Internal\Pretrained\Config;
use Talario\Internal\Pretrained\Family;
use Talario\Internal\Pretrained\Quantization;
use Talario\Internal\Pretrained\Repository;
use Talario\Internal\Pretrained\TaskInputs;
use Talario\Internal\Pretrained\Text\SentenceConfig;
use Talario\Internal\Pretrained\Text\SequenceClassifier;
use Talario\Internal\Pretrained\Text\TextFamily;
use Talario\Internal\Pretrained\Text\Texts;
use Talario\Internal\Pretrained\Text\Tokens;
use Talario\Internal\Pretrained\Text\Vocabulary;
use Talario\Internal\Support\Check;
use Talario\Tensor;

/** A cross-encoder, which scores how well a document answers a query. It is slower and more accurate than an `Embedder`. */
final class Reranker
{
    private readonly SequenceClassifier $model;
    private readonly Vocabulary $vocabulary;
    private readonly Activation $activation;
    private readonly string $prompt;
    private readonly int $maxTokens;

    private function __construct(Repository $repository)
    {
        $family = Family::find($repository, TextFamily::CLASSIFIERS);
        $sentence = new SentenceConfig($repository, 'CrossEncoder');
        $this->prompt = $sentence->prompt;
        $this->activation = self::activation($repository->config(), $sentence->model);
        $sentence->model->refuseOthers(['keep_in_fp32_modules']);
        $this->vocabulary = new Vocabulary($repository, $sentence->lowercase);
        $this->maxTokens = $sentence->limit($this->vocabulary, $family->spec->maxTokens);
        $loader = $family->loader();
        $this->model = new SequenceClassifier($family->spec, $loader, hasHead: true);
        $this->model->head = $loader->linear('head', $family->spec->width, 1);
        $this->model->eval();
    }

    /**
     * @param ?string $revision a branch, a tag or a commit on the hub
     * @param ?string $quantize 'q8' rounds the matrices to 8 bits as they are read
     */
    public static function load(string $repoOrFolder, ?string $revision = null, ?string $quantize = null): self
    {
        $build = static fn(Repository $files): self => new self($files);
        return Repository::load($repoOrFolder, $revision, $build, quantization: Quantization::of($quantize));
    }

    /**
     * If a query and a document together are past the model's limit, the longer one is truncated.
     *
     * @template K of array-key
     * @param iterable<K, string> $documents
     * @return array<K, float> each document's score under its key, the best first
     */
    public function rank(string $query, iterable $documents, ?int $topK = null, int $batchSize = 32): array
    {
        Check::atLeast('rank', 0, ['topK' => $topK ?? 0]);
        $documents = TaskInputs::keyed($documents);
        if ($documents === []) {
            return [];
        }
        $query = $this->prompt . $query;
        $pairs = fn(array $batch): Tokens => $this->vocabulary->batch($batch, $this->maxTokens, $query);
        $run = fn(array $batch): Tensor => $this->model->forward($pairs($batch));
        $logits = Texts::inBatches($documents, $batchSize, $run, $this->model->body()->device())->flatten();
        $scores = $this->activation->apply($logits);
        /** @var array<K, float> $ranked */
        $ranked = array_combine(array_keys($documents), (array) $scores->toArray());
        arsort($ranked);
        return array_slice($ranked, 0, $topK, preserve_keys: true);
    }

    /**
     * @internal How many tokens `rank()` reads.
     * @param list<string> $documents
     */
    public function countTokens(string $query, array $documents): int
    {
        return $this->vocabulary->batch($documents, $this->maxTokens, $this->prompt . $query)->count();
    }

    /** sentence-transformers has kept this setting in three places. The newest one counts. */
    private static function activation(Config $config, Config $model): Activation
    {
        $nested = $config->part('sentence_transformers');
        [$source, $key] = match (true) {
            $model->has('activation_fn') => [$model, 'activation_fn'],
            $nested->has('activation_fn') => [$nested, 'activation_fn'],
            default => [$config, 'sbert_ce_default_activation_function'],
        };
        return Activation::ofClass($source, $key, 'torch.nn.Sigmoid');
    }
}
