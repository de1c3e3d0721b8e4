<?php

declare(strict_types=1);

namespace Talario\Tests\Laravel;

use App\Customer;
use Illuminate\Http\Request;
use Illuminate\Support\Facades\DB;
use Illuminate\Testing\TestResponse;
use Talario\Tensor;
use Talario\Tests\Manual\Page;

/** @mago-expect lint:no-eval(3) */
final class ManualTest extends LaravelCase
{
    public function testTheSamplesRun(): void
    {
        $imports = "use App\\Customer;\nuse Illuminate\\Support\\Facades\\{Bus, Route};\nuse Talario\\Laravel\\{AsTensor, Jobs};\n";
        $all = Page::samples('docs/laravel.md', $imports);
        [, $config, $recipe, $route, $training, $prediction, $cast, , $fake] = $all;
        self::assertCount(9, $all);
        self::addCustomers(300);
        DB::statement('create table job_batches (id, name, total_jobs int, pending_jobs int, failed_jobs int,
            failed_job_ids, options, cancelled_at, created_at, finished_at)');

        config(['talario' => eval($config), 'queue.default' => 'sync']);
        $bindings = 'Route::middleware(\Illuminate\Routing\Middleware\SubstituteBindings::class)->get(';
        foreach ([
            "namespace App\\Recipes; {$recipe}",
            str_replace(['Route::get(', '/churn'], [$bindings, '/sample'], $route),
            $training,
            $prediction,
        ] as $code) {
            eval($code);
        }
        self::assertSame([true], $this->get('/customers/1/sample'));
        self::assertSame(0, Customer::whereNull('will_churn')->count());

        $model = eval(str_replace(
            'protected $casts',
            'return new class extends \Illuminate\Database\Eloquent\Model { protected $casts',
            $cast,
        ) . '};');
        $model->embedding = [1.5];
        self::assertInstanceOf(Tensor::class, $model->embedding);
        $this->runAsALaravelTest($fake);
    }

    private function runAsALaravelTest(string $code): void
    {
        $test = new class {
            public function get(string $uri): TestResponse
            {
                return TestResponse::fromBaseResponse(app(\Illuminate\Contracts\Http\Kernel::class)->handle(Request::create(
                    $uri,
                )));
            }

            public function run(string $code): void
            {
                // @mago-expect lint:no-eval
                eval($code);
            }
        };
        $test->run($code);
    }
}
